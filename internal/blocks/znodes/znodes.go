// Package znodes says what the znodes of the lock-like recipes are called and what they hold. The
// recipes write by it and the command reads by it, so the two cannot disagree. It does no I/O.
//
// docs/znodes.md describes the same layouts to users. Other clients and stored data depend on them.
package znodes

import (
	"errors"
	"fmt"
)

// Package recipes documents these errors.
var (
	ErrIncompatible      = errors.New("the path is in use by an incompatible recipe")
	ErrSequenceExhausted = errors.New("the path has run out of sequence numbers")
)

// Incompatible returns an ErrIncompatible that names the child at fault.
func Incompatible(child string) error { return fmt.Errorf("%w: found %q", ErrIncompatible, child) }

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

var wellKnownKinds = []Kind{KindLock, KindLatch, KindRead, KindWrite, KindLease, KindKazooLock, KindKazooRead}

// The kinds that only Docent uses.
const (
	// KindSharedLock ends as a mutex's ticket does, so any mutex waits for it as for one of its own.
	KindSharedLock = "shared-" + KindLock
	// KindSchedule is the ticket of a schedule's replica.
	KindSchedule Kind = "schedule-"
)

// The rules of Docent's recipes. They name no recipe to the hooks; see [Rule.For].
var (
	// Mutex also waits for kazoo's lock, since kazoo can be told to count Docent's tickets.
	Mutex = Rule{Takes: KindLock, Exclusive: []Kind{KindKazooLock}, Shared: []Kind{KindSharedLock}}
	// SharedLock is "docent lock run --shared", on the path of a Mutex.
	SharedLock = Rule{Takes: KindSharedLock, Exclusive: []Kind{KindLock, KindKazooLock}, Shared: []Kind{KindSharedLock}}

	ReadLock  = Rule{Takes: KindRead, Exclusive: []Kind{KindWrite}, Shared: []Kind{KindRead}}
	WriteLock = Rule{Takes: KindWrite, Exclusive: []Kind{KindWrite}, Shared: []Kind{KindRead}}

	// Latch is an election as Curator's LeaderLatch holds it, and the line for a shard.
	Latch = Rule{Takes: KindLatch}
	// Selector is an election as Curator's LeaderSelector holds it, whose znodes are a mutex's.
	Selector = Rule{Takes: KindLock, Exclusive: []Kind{KindKazooLock}}
	Schedule = Rule{Takes: KindSchedule}

	// AnyLock is only for reading the line of a mutex or of a read-write lock.
	AnyLock = Rule{
		Takes:     KindLock,
		Exclusive: []Kind{KindWrite, KindKazooLock},
		Shared:    []Kind{KindSharedLock, KindRead, KindKazooRead},
	}
	// Permits is only for reading the permits of a semaphore.
	Permits = Rule{Takes: KindLease}
)
