package queue

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/combine"
	"github.com/zkdocent/docent/internal/blocks/hold"
	"github.com/zkdocent/docent/recipes"
)

var (
	// ErrEmpty is TryTake's error when no item is free and due.
	ErrEmpty = errors.New("there is no item to take")
	// ErrFull refuses a put that would take the backlog past its bound.
	ErrFull = errors.New("the queue is full")
	// ErrTooLarge refuses an item or a batch that does not fit in a request.
	ErrTooLarge = client.ErrTooLarge
	// ErrMalformed reports an item that cannot be delivered. It stays where it
	// is, and further takes pass over it for as long as that is so.
	ErrMalformed = errors.New("the item cannot be delivered")
	// ErrNotFound means that the queue has no item with an ID that was to be moved.
	ErrNotFound = errors.New("there is no such item")
	// ErrHeld means that an item was not moved, because a consumer has claimed it.
	ErrHeld = recipes.ErrHeld
	// ErrLost means that a claim has ended, so its item may be another's.
	ErrLost = recipes.ErrLost
	// ErrReleased is the cause with which Ack and Nack end an item's context.
	ErrReleased = recipes.ErrReleased
	// ErrOutcomeUnknown means that the context or the session ended after a
	// write was sent. It was applied once, or not at all.
	ErrOutcomeUnknown = client.ErrOutcomeUnknown
	// ErrIncompatible means that the path holds items of the other layout, or
	// the sequential nodes of another protocol.
	ErrIncompatible = recipes.ErrIncompatible
	// ErrSequenceExhausted means that the path has run out of item numbers. They
	// restart when the queue has been drained and its node deleted.
	ErrSequenceExhausted = recipes.ErrSequenceExhausted
)

// An Option configures a queue. Give all its users the same ones.
type Option func(*Queue)

// WithLockPath selects the layout of Curator's DistributedQueue, with claims
// under lockPath as its consumers keep them. No other queue may use that path.
//
// Receipts are kept in a child of the queue whose name has a time in the far future. That keeps it
// last in a DistributedDelayQueue, which would otherwise not wake for the next due item.
func WithLockPath(lockPath string) Option {
	return func(q *Queue) { q.framed, q.claims = true, lockPath }
}

// WithPriorities allows [Queue.PutPriority]. Put then gives priority 0.
func WithPriorities() Option { return func(q *Queue) { q.prioritized = true } }

// WithDelays allows [Queue.PutAt]. Put then makes an item due at once.
func WithDelays() Option { return func(q *Queue) { q.delayed = true } }

// WithMaxBacklog bounds the items in the queue, claimed ones included. The
// default is 50,000, or as many as fit in a Java client's listing if the names
// have priorities or delays.
//
// That is between 30,303 and 38,461. Several clients can pass the bound by one write each, if they
// put at the same time or the queue grows by 10,000 items within a second.
func WithMaxBacklog(n int) Option { return func(q *Queue) { q.maxBacklog = n } }

// A Queue is safe for concurrent use. It remembers what it has listed, so
// consumers in one process should share it.
type Queue struct {
	store
	puts        *combine.Writer[*batch] // waits for a connection as the queue's client does
	patientPuts *combine.Writer[*batch]

	takeLock   *semaphore.Weighted // lets one Take at a time wait for an item, so that one wakes
	readerLock *semaphore.Weighted // guards reader, and is never held during a wait for an item
	reader     reader
	waiters    atomic.Int32 // the takes that have found the queue empty
}

// New does no I/O. A bad path or option shows in the first call.
func New(c *client.Client, path string, opts ...Option) *Queue {
	const unset = -1 << 31
	q := &Queue{
		store:    store{layout: layout{dir: path}, client: c, maxBacklog: unset},
		takeLock: semaphore.NewWeighted(1), readerLock: semaphore.NewWeighted(1),
	}
	for _, opt := range opts {
		opt(q)
	}
	if !q.framed {
		q.claims = q.workDir()
	}
	if q.maxBacklog == unset {
		q.maxBacklog = q.listableBacklog()
	}
	q.invalid = q.validate()
	q.puts = writerFor(q.store)
	q.patientPuts = writerFor(q.patient())
	q.reader = newReader(q.store)
	hold.Announce(c, client.RecipeQueue)
	return q
}

func (q *Queue) validate() error {
	switch {
	case q.maxBacklog < 1:
		return fmt.Errorf("%w: a backlog of at most %d items", client.ErrBadArguments, q.maxBacklog)
	case q.prioritized && q.delayed:
		return fmt.Errorf("%w: a queue has priorities or delays, not both", client.ErrBadArguments)
	case q.framed && (q.claims == q.dir || path.Dir(q.claims) == q.dir):
		return fmt.Errorf("%w: the lock path must be outside the queue", client.ErrBadArguments)
	}
	if err := client.ValidatePath(q.dir); err != nil {
		return err
	}
	return client.ValidatePath(q.claims)
}

// Len returns the number of items, claimed and delayed ones included. It lists
// them all, after every write that finished before the call.
func (q *Queue) Len(ctx context.Context) (int, error) {
	found, err := q.listNow(ctx)
	return len(found.entries), q.fail("measure", err)
}
