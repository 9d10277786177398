package queue

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
)

// An Item is one delivery. Call Ack or Nack on each; Nack after Ack does
// nothing, so it can be deferred.
type Item struct {
	// ID is the same in each delivery of the item, and no other item of the ensemble ever has it.
	// It is the name of the item's znode, an "@", and the transaction that created that. An item that
	// is moved to another queue gets a new one.
	ID   string
	Data []byte
	// Attempts counts the item's deliveries so far, this one included, however
	// the earlier ones ended. A crash just before a delivery can count as one.
	Attempts int

	queue      *Queue
	entry      *entry   // Only what its name shows may be used without Queue.readerLock.
	content    *content // as it was before the claim
	generation int64    // the czxid of the queue
	accounted  bool     // the attempt has been used by Consume, or taken back

	claim   *client.Node
	hold    *recipes.Hold
	removed atomic.Bool
	doubted atomic.Bool // a removal's outcome was unknown
}

var errNotTaken = fmt.Errorf("%w: the item was not taken from a queue", client.ErrBadArguments)

func (it *Item) taken() bool { return it != nil && it.queue != nil }

// Context ends when the item is acknowledged or returned, or its claim is lost;
// [context.Cause] says which. When the network or a server fails, it ends
// before anyone else can claim the item.
//
// It has the values and the holds of the context that took the item. If one of
// those holds is lost, so is the claim.
func (it *Item) Context() context.Context { return it.hold.Context() }

// Err is nil while the claim lasts. Then it is [ErrReleased], or matches [ErrLost].
// It reads the clock, so it is right straight after a process pause.
func (it *Item) Err() error { return it.hold.Err() }

// Guard returns a step for [client.Client.Multi] which lets the transaction
// commit only while the claim stands.
func (it *Item) Guard() client.Op { return it.hold.Guard() }

// Ack removes the item from the queue. See [Queue.Ack].
func (it *Item) Ack(ctx context.Context) error {
	if !it.taken() {
		return errNotTaken
	}
	return it.queue.Ack(ctx, it)
}

// Nack returns the item to its place in the queue. It takes no context, so that
// a cancelled one cannot keep the item from others, and waits half a second at
// most. The error matches [ErrLost] if the claim had been lost.
func (it *Item) Nack() error {
	if !it.taken() {
		return errNotTaken
	}
	it.settle()
	return it.queue.fail("return to", it.hold.Release())
}

// Nack returns all the items, in the time that it takes to return one.
func (q *Queue) Nack(items ...*Item) error {
	errs := make([]error, len(items))
	var all sync.WaitGroup
	for i, it := range items {
		all.Go(func() { errs[i] = it.Nack() })
	}
	all.Wait()
	return errors.Join(errs...)
}
