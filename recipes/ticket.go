package recipes

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/zkdocent/docent/client"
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
	const width = 10 // the server pads to it, counting a minus sign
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

// A Rule says who waits for whom in a [Line]. Everyone waits for each earlier
// ticket, except that shared tickets do not wait for each other. Any other
// ephemeral sequential child is another protocol's, and an [ErrIncompatible].
type Rule struct {
	// Recipe names the line's waits and holds to the client's hooks. A line that
	// is a part of a larger recipe leaves it empty, and reports nothing.
	Recipe client.Recipe

	Takes     Kind // exclusive, unless it is listed as shared
	Exclusive []Kind
	Shared    []Kind
}

func (r Rule) shared(kind Kind) bool { return slices.Contains(r.Shared, kind) }

func (r Rule) knows(kind Kind) bool {
	return kind == r.Takes || slices.Contains(r.Exclusive, kind) || r.shared(kind)
}

func (r Rule) waits(waiter, earlier Kind) bool { return !r.shared(waiter) || !r.shared(earlier) }

// kinds returns those of this rule and of others. KindSharedLock comes before KindLock.
func (r Rule) kinds() []Kind {
	return slices.Concat(r.Shared, []Kind{r.Takes}, r.Exclusive, wellKnownKinds)
}

// isTicket returns a test for the names that tickets yields.
func (r Rule) isTicket() func(name string) bool {
	kinds := r.kinds()
	return func(name string) bool {
		_, ok := parseTicket(name, kinds)
		return ok
	}
}

// tickets yields the children that are tickets, of this rule or of another.
func (r Rule) tickets(names []string) iter.Seq[Ticket] {
	kinds := r.kinds()
	return func(yield func(Ticket) bool) {
		for _, name := range names {
			if t, ok := parseTicket(name, kinds); ok && !yield(t) {
				return
			}
		}
	}
}
