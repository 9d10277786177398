package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/combine"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/sequence"
	"github.com/zkdocent/docent/internal/share"
	"github.com/zkdocent/docent/retry"
)

// A write goes out with no look at the queue's length if the producer has known within the
// last countLife that this leaves room for ampleRoom more items.
const (
	countLife = time.Second
	ampleRoom = 10_000
)

// lastSequence leaves room for puts in flight below the number at which the
// server stops counting.
const lastSequence = sequence.Last - 1<<20

// guessRetries spreads out the clients whose dead letters keep taking each other's numbers.
var guessRetries = retry.Exponential(time.Millisecond, retry.WithMaxDelay(time.Second))

// A producer makes all of one client's puts to one queue. It has one write under way at a
// time, so it cannot take the queue past its bound.
type producer struct {
	writing *semaphore.Weighted // guards count, and is held through a write
	count   count
}

// A batch is the arguments of one put.
type batch struct {
	items []newItem
	size  int
	also  []client.Op // steps to commit with the items
}

// A count is what a producer knows of a queue's length.
type count struct {
	generation int64     // of the receipts; zero if nothing is known
	most       int       // the queue has had no more items than this,
	next       int64     // and had not given out this number,
	at         time.Time // at this time
}

// A producerKey is the same for the Queue values of one client that can share their writes.
type producerKey struct {
	layout
	maxBacklog int
}

// writerFor returns the writer for puts that wait as the store's client does. A client's patient
// view has a writer of its own, but the same producer.
func writerFor(q store) *combine.Writer[*batch] {
	key := producerKey{q.layout, q.maxBacklog}
	p := share.Keep(calls.Shared(q.client.Patient()), key, func() *producer {
		return &producer{writing: semaphore.NewWeighted(1)}
	})
	return share.Keep(calls.Shared(q.client), key, func() *combine.Writer[*batch] { return p.newWriter(q) })
}

func (p *producer) newWriter(q store) *combine.Writer[*batch] {
	return combine.NewWriter(q.client, func(ctx context.Context, round *combine.Round[*batch]) error {
		return q.useReceipt(ctx, func(r *client.Receipt) error {
			if p.writing.Acquire(ctx, 1) != nil {
				return errs.FromContext(ctx)
			}
			defer p.writing.Release(1)
			return p.write(ctx, q, r, round)
		})
	})
}

func (p *producer) write(ctx context.Context, q store, r *client.Receipt, round *combine.Round[*batch]) error {
	known := p.count
	p.count = count{} // The count is unknown from here on, unless the write tells more.
	if known.generation != calls.Generation(r) || time.Since(known.at) > countLife || known.most+ampleRoom >= q.maxBacklog {
		known = count{}
	}
	limit := maxBatch
	read := false
	wrongGuesses := 0
	for {
		if known.generation == 0 {
			_, stat, err := q.client.Exists(ctx, q.dir)
			if err != nil {
				return err
			}
			// One child is the work directory.
			known, read = count{calls.Generation(r), max(stat.NumChildren-1, 0), creations(stat), time.Now()}, true
		}
		tx := putTx{store: q, count: known, limit: limit}
		round.Gather(tx.add)
		if !read && known.most+tx.asked+ampleRoom > q.maxBacklog { // Only a fresh count can tell whether there is room.
			round.Failed(combine.ErrNextRound)
			known = count{}
			continue
		}
		if tx.items == 0 {
			return nil
		}
		results, err := q.client.Multi(ctx, append(tx.ops, r.Op())...)
		round.Failed(err)
		if errors.Is(err, ErrTooLarge) && tx.batches > 1 {
			limit = tx.items / 2
			continue
		}
		if tx.guess > 0 && refusedOp(err) == tx.guess && errors.Is(err, client.ErrNoNode) {
			chans.Sleep(ctx, guessRetries.Delay(wrongGuesses)) // If ctx ends, the next read reports it.
			wrongGuesses++
			known = count{}
			continue
		}
		if err == nil {
			p.count = known.after(results[tx.lastItem].Path)
		}
		return err
	}
}

// after returns the count once the item at that path has been put. Its number tells how many
// have been put by anyone. The path is empty if the reply was lost.
func (c count) after(item string) count {
	number, ok := sequence.Number(path.Base(item))
	if !ok {
		return count{}
	}
	return count{c.generation, c.most + int(number+1-c.next), number + 1, time.Now()}
}

// A putTx is the transaction of several puts.
type putTx struct {
	store
	count count
	limit int // of items, which the first batch may pass

	ops                  []client.Op
	batches, items, size int
	asked                int // items, with those that were refused
	lastItem             int // the index of the step that creates it
	guess                int // the index of the step that fails if count.next is out of date; zero if there is none
}

func (tx *putTx) add(b *batch) error {
	if tx.batches > 0 && (b.also != nil || tx.items+len(b.items) > tx.limit || tx.size+b.size > tx.maxItemSize()) {
		return combine.ErrNextRound
	}
	tx.asked += len(b.items)
	switch backlog := tx.count.most + tx.items; {
	case backlog+len(b.items) > tx.maxBacklog:
		return fmt.Errorf("%w: it has %d of %d items, and no room for %d more", ErrFull, backlog, tx.maxBacklog, len(b.items))
	case tx.count.next+int64(tx.items+len(b.items)) > lastSequence:
		return ErrSequenceExhausted
	}
	if b.also != nil { // These steps can fail for reasons of their own, so the batch goes alone.
		tx.ops, tx.limit = append(tx.ops, b.also...), 0
	}
	for _, item := range b.items {
		if item.note != nil {
			tx.addLetter(item)
		} else {
			tx.addItem(item.mark, tx.encode(item.data))
		}
	}
	tx.batches, tx.items, tx.size = tx.batches+1, tx.items+len(b.items), tx.size+b.size
	return nil
}

func (tx *putTx) addItem(mark string, data []byte) {
	tx.lastItem = len(tx.ops)
	tx.ops = append(tx.ops, client.CreateOp(tx.itemPath(tx.stem(mark)), data, client.WithMode(client.PersistentSequential)))
}

// addLetter must know the item's name in advance, since its note is named after it. So it first creates
// a sequential node, and deletes that by the number that it expects. The item then gets the next number.
//
// The item is also given a child for a moment, which tells whoever removes it to look for a note. Its
// data is written apart from its creation, so that the two cancel out in its count of attempts.
func (tx *putTx) addLetter(letter newItem) {
	numbered := func(stem string, n int64) string { return fmt.Sprintf("%s%0*d", stem, sequence.Digits, n) }
	probe := tx.itemPath("_probe-" + rand.Text() + "-")
	tx.ops = append(tx.ops, client.CreateOp(probe, nil, client.WithMode(client.PersistentSequential)))
	tx.guess = len(tx.ops)
	tx.ops = append(tx.ops, client.DeleteOp(numbered(probe, tx.count.next), client.AnyVersion))

	name := numbered(tx.stem(letter.mark), tx.count.next+1)
	tx.addItem(letter.mark, nil)
	tx.ops = append(tx.ops, client.SetOp(tx.itemPath(name), tx.encode(letter.data), 0))
	tx.ops = append(tx.ops, discountOps(tx.itemPath(name))...)
	tx.ops = append(tx.ops, client.CreateOp(tx.notePath(name), letter.note))
}
