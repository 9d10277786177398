package queue

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/errs"
)

// A backlog is what a Queue knows of the items and their claims, so that a take need not list.
//
// In a queue without priorities or delays a new item comes last, so a listing serves until it
// is used up, and busy consumers are sent no events. The backlog follows the events only when
// a new item matters: while a take waits for one, or if one can overtake the others.
type backlog struct {
	queue *Queue

	entries    []*entry // in the order of delivery
	generation int64    // the czxid of the queue; zero if it is missing
	verified   int64    // a generation of receipts that is under this very queue
	ranked     bool     // a new item can overtake others

	claims   map[string]bool // the children of the claims' directory, by name
	held     []*Item         // delivered, and not known to be finished with
	follower *follower       // nil while the backlog does not follow the events
}

// list reads the items and the claims afresh.
func (b *backlog) list(ctx context.Context) error {
	q := b.queue
	names, stat, err := b.children(ctx, q.dir)
	if err != nil {
		return err
	}
	entries, err := q.parse(names, stat)
	if err != nil {
		return err
	}
	if stat.Czxid != b.generation {
		b.entries, b.generation, b.verified = nil, stat.Czxid, 0
	}
	for i, e := range entries {
		if at, known := b.search(e); known { // The known entry is kept, with what has been learned of it.
			entries[i] = b.entries[at]
		}
	}
	b.entries = entries
	b.ranked = q.prioritized || q.delayed || slices.ContainsFunc(entries, func(e *entry) bool { return e.marked })
	return b.listClaims(ctx)
}

func (b *backlog) listClaims(ctx context.Context) error {
	q := b.queue
	if len(b.entries) == 0 && b.follower == nil {
		return nil
	}
	names, stat, err := b.children(ctx, q.claims)
	if err != nil {
		return err
	}
	b.claims = make(map[string]bool, len(names))
	for _, name := range names {
		b.claims[name] = true
	}
	if stat.Czxid == 0 && q.framed {
		return calls.Ensure(ctx, q.client, q.claims, nil)
	}
	return nil
}

// children returns nothing for a missing directory.
func (b *backlog) children(ctx context.Context, dir string) ([]string, client.Stat, error) {
	if b.follower != nil && !b.follower.hasEvents() {
		names, stat, watch, err := calls.WatchChildren(ctx, b.queue.client, dir)
		b.follower.endWith(watch)
		return names, stat, err
	}
	names, stat, err := b.queue.client.Children(ctx, dir)
	return names, stat, errs.Ignore(err, client.ErrNoNode)
}

func (b *backlog) search(e *entry) (index int, found bool) {
	return slices.BinarySearchFunc(b.entries, e, b.queue.compare)
}

// follow lists, and follows the events from then on.
func (b *backlog) follow(ctx context.Context) (err error) {
	q := b.queue
	if b.follower, err = startFollower(ctx, q.client, q.dir, q.claims); err == nil {
		err = b.list(ctx)
	}
	if err != nil {
		b.stopFollowing()
	}
	return err
}

func (b *backlog) stopFollowing() {
	if b.follower != nil {
		b.follower.stop()
		b.follower = nil
	}
}

// catchUp takes in the events so far, and stops following if they no longer tell the whole
// story. It reports whether an item may have become free ahead of those that were.
func (b *backlog) catchUp() (overtaken bool) {
	if b.follower == nil {
		return false
	}
	q := b.queue
	changes, whole := b.follower.take()
	prefix, _ := q.prefixes()
	for _, node := range slices.Sorted(maps.Keys(changes)) {
		name, exists := path.Base(node), changes[node]
		switch e := parseName(name, prefix); {
		case path.Dir(node) == q.claims && exists:
			b.claims[name] = true
		case path.Dir(node) == q.claims:
			delete(b.claims, name)
			overtaken = overtaken || e != nil && !changes.deleted(q.itemPath(name))
		case e != nil:
			b.setEntry(e, exists)
			overtaken = overtaken || exists && b.ranked
		case exists && node != q.workDir(): // Only a listing tells whether the node is another protocol's.
			whole = false
		}
	}
	if !whole {
		b.stopFollowing()
	}
	return overtaken || !whole
}

func (b *backlog) setEntry(e *entry, exists bool) {
	switch at, known := b.search(e); {
	case known && !exists:
		b.entries[at].gone = true
	case !known && exists:
		b.entries, b.ranked = slices.Insert(b.entries, at, e), b.ranked || e.marked
	}
}

// review takes note of what became of the items that were delivered, and reports whether
// any has returned.
func (b *backlog) review() (returned bool) {
	b.held = slices.DeleteFunc(b.held, func(it *Item) bool {
		if it.Context().Err() == nil {
			return false
		}
		it.entry.held--
		it.entry.gone = it.entry.gone || it.removed.Load()
		returned = returned || !it.entry.gone
		return true
	})
	return returned
}

// compact drops the entries that are gone from the first n, at a cost of n.
func (b *backlog) compact(n int) {
	kept := slices.DeleteFunc(b.entries[:n], func(e *entry) bool { return e.gone })
	copy(b.entries[n-len(kept):], kept)
	b.entries = b.entries[n-len(kept):]
}

var errReplaced = errors.New("the queue was deleted since it was listed")

// verify makes sure that r is under the queue that was listed. A queue that has
// been reaped and created again uses the same names for other items.
func (b *backlog) verify(ctx context.Context, r *client.Receipt) error {
	if calls.Generation(r) == b.verified {
		return nil
	}
	_, stat, err := b.queue.client.Exists(ctx, b.queue.dir)
	if err != nil {
		return err
	}
	if stat.Czxid != b.generation {
		b.entries = nil
		b.stopFollowing()
		return errReplaced
	}
	b.verified = calls.Generation(r)
	return nil
}
