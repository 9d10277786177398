package recipes

import (
	"cmp"
	"path"
	"strings"

	"github.com/zkdocent/docent/internal/sequence"
)

// A Kind is the marker that stands right before the number in a ticket's name.
type Kind string

// The kinds that Curator, kazoo and the driver's zk.Lock use.
const (
	KindLock      Kind = "lock-"
	KindLatch     Kind = "latch-"
	KindRead      Kind = "__READ__"
	KindWrite     Kind = "__WRIT__"
	KindLease     Kind = "lease-"
	KindKazooLock Kind = "__lock__"
	KindKazooRead Kind = "__rlock__"
)

// KindSharedLock is the ticket of "docent lock run --shared". It ends as a
// mutex's does, so any mutex, in Go or Java, waits for it as for one of its own.
const KindSharedLock = "shared-" + KindLock

// A Rival is a recipe that keeps its tickets in a child of its path.
type Rival struct {
	Dir  string
	Kind Kind
}

// RivalSemaphore is where Curator's semaphore, and Docent's, keeps its permits.
var RivalSemaphore = Rival{"leases", KindLease}

var wellKnownKinds = []Kind{KindLock, KindLatch, KindRead, KindWrite, KindLease, KindKazooLock, KindKazooRead}

// A Ticket is a sequential child that stands in a line.
type Ticket struct {
	Name   string
	Kind   Kind
	Number int64 // negative once the server's counter has overflowed
}

// ParseTicket reads the name of a ticket of one of the kinds above. Any other
// child is no contender.
func ParseTicket(name string) (Ticket, bool) { return parseTicket(name, wellKnownKinds) }

func parseTicket(name string, kinds []Kind) (Ticket, bool) {
	const width = sequence.Digits // which counts a minus sign
	var number int64
	prefix, digits := name, 0
	for unit := int64(1); digits <= width && prefix != ""; unit *= 10 { // a long line is parsed often
		digit := prefix[len(prefix)-1] - '0'
		if digit > 9 {
			break
		}
		prefix, digits, number = prefix[:len(prefix)-1], digits+1, number+unit*int64(digit)
	}
	if digits != width && digits != width-1 {
		return Ticket{}, false
	}
	unsigned, negative := strings.CutSuffix(prefix, "-")
	for _, kind := range kinds {
		switch {
		case digits == width && strings.HasSuffix(prefix, string(kind)):
			return Ticket{name, kind, number}, true
		case negative && strings.HasSuffix(unsigned, string(kind)):
			return Ticket{name, kind, -number}, true
		}
	}
	return Ticket{}, false
}

// compare orders tickets as Curator does. So a negative number comes first: its
// owner, if it is Curator, believes that it holds.
func (t Ticket) compare(other Ticket) int {
	if t.Number != other.Number {
		return cmp.Compare(t.Number, other.Number)
	}
	return strings.Compare(t.Name, other.Name)
}

func pathsOf(dir string, tickets []Ticket) []string {
	paths := make([]string, len(tickets))
	for i, t := range tickets {
		paths[i] = path.Join(dir, t.Name)
	}
	return paths
}
