package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/subscription"
)

const (
	// mostAhead is how many items are read ahead, and readBudget their bytes.
	mostAhead  = 32
	readBudget = 4 << 20

	// firstCheck is how many entries a look checks at once. That doubles while it finds none free.
	firstCheck = 8

	// shelfLife is how long an item that cannot be delivered is passed over. Its ACL or its data may change.
	shelfLife = subscription.Life
)

// errOutrun says that an item went to another consumer while it was read. That is a lost race, just as a
// refused claim is. A reader that went on to the next items might follow that consumer for ever.
var errOutrun = errors.New("another consumer was first")

// A reader asks the servers for what its backlog needs to make a choice. Queue.readerLock guards it.
type reader struct {
	feed
	pin     pin      // of the queue that the backlog is of
	ahead   int      // how many items to read next. It doubles with each read, and goes back to 1 after a lost race
	largest int      // the size of the largest item in the last read
	reads   int      // how often it has read items
	cached  []*entry // those that may have content
}

func newReader(s store) reader {
	return reader{feed: newFeed(s), ahead: 1, largest: readBudget / mostAhead}
}

// find returns the entries to claim next, or none if no item is free. If the backlog cannot fill the
// take, it gives up one of its narrowings at a time: the lane, the old listing, and the wish for new items.
// Updated says that the backlog has every item that the caller must see.
func (r *reader) find(ctx context.Context, w wish, updated bool) ([]*entry, error) {
	b := &r.backlog
	r.forgetChecks()
	for {
		c, err := r.readUntilChosen(ctx, w)
		switch {
		case errors.Is(err, errOutrun):
			r.noteLoss(true)
			r.forgetChecks()
		case err != nil, c.extent == full, b.lane.active() && len(c.entries) > 0:
			return c.entries, err
		case b.lane.active():
			b.lane.leave()
		case !updated && r.subscription == nil:
			updated = true
			if err := r.update(ctx); err != nil {
				return nil, err
			}
		case len(c.entries) == 0 && b.retried:
			b.retried = false
		default:
			return c.entries, nil
		}
	}
}

// readUntilChosen checks and reads the preferred entries, until the backlog's choice waits for no read.
func (r *reader) readUntilChosen(ctx context.Context, w wish) (choice, error) {
	b := &r.backlog
	toRead := max(w.limit, r.ahead)
	toCheck := firstCheck
	check := r.check
	// Until the first reply, events from before the call may be on their way. They are no lost race.
	for answered := false; ; answered = true {
		r.takeEvents()
		w.now = time.Now()
		c := b.choose(w)
		if c.extent != unread {
			return c, nil
		}
		next := b.preferred(w, toRead).entries
		if slices.ContainsFunc(next, b.isUnchecked) {
			further := b.preferred(w, max(toRead, toCheck)).entries
			if err := check(ctx, keep(further, b.isUnchecked)); err != nil {
				return choice{}, err
			}
			check = r.checkSparingly // If it takes another check, other consumers have been here.
			toCheck = 2 * max(toRead, toCheck)
			continue
		}
		anyFree, err := r.read(ctx, w, next)
		if err != nil {
			return choice{}, err
		}
		r.takeEvents()
		wanted := next[:min(len(next), w.limit)]
		if answered && slices.ContainsFunc(wanted, r.wentToAnother) {
			return choice{}, errOutrun
		}
		if !anyFree {
			toRead = min(2*toRead, maxBatch)
		}
	}
}

func keep(entries []*entry, wanted func(*entry) bool) []*entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !wanted(e) })
}

// read gives content to those of the next entries that have none, as far as the budget goes. It
// reports whether any of them is still free.
func (r *reader) read(ctx context.Context, w wish, next []*entry) (anyFree bool, _ error) {
	r.trimCache()
	entries := keep(next, func(e *entry) bool { return e.content == nil })
	entries = entries[:min(len(entries), readBudget/r.largest+1)]
	nodes, err := r.readItems(ctx, entries)
	if err != nil {
		return false, err
	}
	r.reads++
	now := time.Now()
	largest := 0
	for i, e := range entries {
		if errors.Is(nodes[i].Err, client.ErrNoNode) {
			r.backlog.set(e, gone)
			continue
		}
		c := r.contentOf(nodes[i])
		largest = max(largest, len(c.data), 1)
		if n := attempts(c.stat); n != e.attempts {
			e.attempts = n
			e.attemptsSeen = now
		}
		if now.Before(e.restsUntil(w.backoff)) {
			continue
		}
		if c.err == nil && !r.delayed && e.due > now.UnixMilli() {
			c.err = errNotDue
		}
		r.backlog.set(e, unclaimed)
		c.read = r.reads
		e.content = c
		r.cached = append(r.cached, e)
		anyFree = true
	}
	if largest > 0 {
		r.largest = largest
	}
	r.ahead = min(2*r.ahead, mostAhead)
	return anyFree, nil
}

// trimCache bounds the memory of items that were read ahead and then overtaken.
func (r *reader) trimCache() {
	r.cached = slices.DeleteFunc(r.cached, func(e *entry) bool { return e.content == nil })
	size := 0
	for _, e := range r.cached {
		size += len(e.content.data)
	}
	// Twice a request leaves room for a whole choice, which must be able to grow.
	if size > readBudget+2*r.maxItemSize() || len(r.cached) > 4*maxBatch {
		r.dropCache()
	}
}

func (r *reader) dropCache() {
	for _, e := range r.cached {
		e.content = nil
	}
	r.cached = nil
}

// noteLoss says that another consumer was first. That is a race only if the items had just been found
// free. Otherwise what was read ahead was merely out of date.
func (r *reader) noteLoss(justFound bool) {
	r.dropCache()
	r.ahead = 1
	b := &r.backlog
	if justFound || b.lane.active() {
		b.lane.enter(b.entries, time.Now())
	}
}

// shelve passes over an item for a while. It returns the reason only the first time.
func (r *reader) shelve(e *entry, reason error) error {
	first := e.shelvedUntil.IsZero()
	e.content = nil
	e.shelvedUntil = time.Now().Add(shelfLife)
	if !first {
		return nil
	}
	return malformed(e, reason)
}

func malformed(e *entry, reason error) error {
	return fmt.Errorf("%w: %q: %w", ErrMalformed, e.name, reason)
}
