package recipes

import (
	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
)

// A Rule says who waits for whom in a [Line]. Everyone waits for each earlier
// ticket, except that shared tickets do not wait for each other. Any other
// ephemeral sequential child is another protocol's, and an [ErrIncompatible]. So are
// the permits of a semaphore on the same path.
//
// Acquiring fails with [client.ErrBadArguments] if a kind is empty, cannot be a part of a
// node's name, or is listed as both shared and exclusive.
type Rule struct {
	// Recipe names the line's waits and holds to the client's hooks. A line that
	// is a part of a larger recipe leaves it empty, and reports nothing.
	Recipe client.Recipe

	Takes     Kind // exclusive, unless it is listed as shared
	Exclusive []Kind
	Shared    []Kind
}

// A Kind is a string, the marker that stands right before the number in a ticket's name. It can be
// any text that a node's name can hold. If a name ends in several kinds of a [Rule], as
// "solo-job-" also ends in "job-", the longest is the ticket's.
type Kind = znodes.Kind

// The kinds that Curator, kazoo and the driver's zk.Lock use.
const (
	KindLock      = znodes.KindLock  // a mutex
	KindLatch     = znodes.KindLatch // a candidate in an election
	KindRead      = znodes.KindRead
	KindWrite     = znodes.KindWrite
	KindLease     = znodes.KindLease // a semaphore's permit
	KindKazooLock = znodes.KindKazooLock
	KindKazooRead = znodes.KindKazooRead
)

// KindSharedLock is the ticket of "docent lock run --shared". It ends as a
// mutex's does, so any mutex, in Go or Java, waits for it as for one of its own.
const KindSharedLock = znodes.KindSharedLock
