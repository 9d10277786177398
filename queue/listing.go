package queue

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
)

// While more than smallListing entries are left, the next listing waits
// restPerEntry for each. So listing takes a bounded share of the time, however
// long the backlog is and however often it changes.
const (
	smallListing = 1000
	restPerEntry = 10 * time.Microsecond
)

// namesPerRead is how many names can be listed for the cost of reading one item.
const namesPerRead = 64

// A listing is the queue's items as they were at one time.
type listing struct {
	entries  []*entry // in the order of delivery
	stat     client.Stat
	taken    time.Time
	ranked   bool  // a new item can come in ahead of these
	verified int64 // a generation of receipts that is under this very queue

	notes map[string]note // by name, so that they outlast the entries
}

// A note is what a read has shown of an item, and spares the next one.
type note uint8

const (
	tried note = iota + 1 // it has had an attempt
	undeliverable
)

func (b *backlog) list(ctx context.Context) error {
	q := b.queue
	names, stat, err := b.watchChildren(ctx, q.dir, &b.itemsWatch)
	if err != nil {
		return err
	}
	entries, err := q.parse(names, stat)
	if err != nil {
		return err
	}
	if stat.Czxid != b.stat.Czxid {
		b.listing = listing{}
	}
	b.entries, b.stat, b.taken, b.run = entries, stat, time.Now(), nil
	b.ranked = q.prioritized || q.delayed || slices.ContainsFunc(entries, func(e *entry) bool { return e.marked })
	notes := make(map[string]note)
	for _, e := range entries {
		if note, ok := b.notes[e.name]; ok {
			notes[e.name] = note
		}
	}
	b.notes = notes
	return nil
}

func (b *backlog) forgetListing() { b.entries, b.run = nil, nil }

func (l *listing) restedAt() time.Time {
	if len(l.entries) <= smallListing {
		return time.Time{}
	}
	return l.taken.Add(time.Duration(len(l.entries)) * restPerEntry)
}

// checkOrder forgets the listing if a new item may have come in ahead.
func (b *backlog) checkOrder(ctx context.Context) error {
	if !b.ranked || len(b.entries) == 0 || time.Now().Before(b.restedAt()) {
		return nil
	}
	_, stat, err := b.queue.client.Exists(ctx, b.queue.dir)
	if err == nil && (stat.Czxid != b.stat.Czxid || creations(stat) != creations(b.stat)) {
		b.forgetListing()
	}
	return err
}

// checkShrinkage forgets the listing if others have taken so much of it that a
// new one is cheaper than finding out item by item.
func (b *backlog) checkShrinkage(ctx context.Context) error {
	if len(b.entries) == 0 {
		return nil
	}
	_, stat, err := b.queue.client.Exists(ctx, b.queue.dir)
	gone := len(b.entries) + int(creations(stat)-creations(b.stat)) - stat.NumChildren
	if err == nil && gone > len(b.entries)/namesPerRead {
		b.forgetListing()
	}
	return err
}

// verify makes sure that r is under the queue that was listed. A queue that has
// been reaped and created again uses the same names for other items.
func (b *backlog) verify(ctx context.Context, r *client.Receipt) error {
	if r.Generation() == b.verified {
		return nil
	}
	_, stat, err := b.queue.client.Exists(ctx, b.queue.dir)
	if err != nil {
		return err
	}
	if stat.Czxid != b.stat.Czxid {
		b.forgetListing()
		return errReplaced
	}
	b.verified = r.Generation()
	return nil
}

var errReplaced = errors.New("the queue was deleted since it was listed")

// compact drops the entries that are gone from the first n, at a cost of n.
func (l *listing) compact(n int) {
	kept := slices.DeleteFunc(l.entries[:n], func(e *entry) bool { return e.gone })
	copy(l.entries[n-len(kept):], kept)
	l.entries = l.entries[n-len(kept):]
}

// watchChildren lists dir, and replaces the watch on it.
func (b *backlog) watchChildren(ctx context.Context, dir string, watch **client.Watch) (names []string, stat client.Stat, err error) {
	(*watch).Stop()
	names, stat, *watch, err = recipes.WatchChildren(ctx, b.queue.client, dir)
	return names, stat, err
}
