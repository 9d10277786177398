package queue

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/zkdocent/docent/client"
)

const (
	// runLength is how many items are read ahead, and readBudget their bytes.
	runLength  = 32
	readBudget = 4 << 20

	// A consumer that has lost a race starts its next runsInLane runs in one of
	// lanes places behind the head. For raceMemory it keeps to a run once begun.
	lanes      = 8
	runsInLane = 6
	raceMemory = time.Second
)

// A backlog is what a Queue knows of the items, so that a take need not list.
type backlog struct {
	queue *Queue
	listing

	run     []candidate // the next to claim
	crowded bool        // items ahead of the run were claimed by others
	held    []*Item     // delivered, and not known to be finished with
	largest int         // the size of the largest item in the last read

	firstsAlone   bool // items that have had an attempt are kept out of the run
	passedRetries bool // and some were

	raced time.Time // when it last lost a race
	lane  int
	runs  int // that it has left to start there

	wakeUp // of the look that is under way
}

// A candidate is an item that has been read.
type candidate struct {
	*entry
	data     []byte
	version  int32
	attempts int // so far
	items    [][]byte
	err      error // why it cannot be delivered
}

func (b *backlog) racing() bool { return time.Since(b.raced) < raceMemory }

// prepare fills the run, and reports whether it had to read for that. If the run
// stays empty, there is something to await; with thorough, it is because no item
// is free, and not to spare the server or another consumer.
func (b *backlog) prepare(ctx context.Context, want int, thorough bool) (fresh bool, err error) {
	if b.review(); thorough {
		b.runs = 0
	}
	if err := b.checkOrder(ctx); err != nil {
		return false, err
	}
	// A claim that was passed may have ended, and its item would then be first.
	if len(b.run) >= want && (!b.crowded || b.racing()) {
		return false, nil
	}
	if b.crowded || b.racing() {
		if err := b.checkShrinkage(ctx); err != nil {
			return false, err
		}
	}
	for listed := false; ; listed = true {
		stale, err := b.fill(ctx, want)
		if err != nil || !stale && (listed || len(b.run) >= want) {
			return true, err
		}
		if rested := b.restedAt(); !stale && !thorough && time.Now().Before(rested) {
			b.wakeAt(rested)
			return true, nil
		}
		if thorough && !listed { // a server that lags, or a deposed leader, would hide an item
			if err := b.queue.client.CatchUp(ctx, b.queue.dir); err != nil {
				return true, err
			}
		}
		if err := b.list(ctx); err != nil {
			return true, err
		}
	}
}

// review takes note of what became of the items that were delivered.
func (b *backlog) review() {
	b.held = slices.DeleteFunc(b.held, func(it *Item) bool {
		switch {
		case it.Context().Err() == nil:
			return false
		case it.removed.Load():
			it.entry.gone = true
		default: // it is ahead of the run
			b.run = nil
		}
		return true
	})
}

// fill reads the first entries that are free into a new run. It gives up if so
// many are gone that a new listing would be cheaper.
func (b *backlog) fill(ctx context.Context, want int) (stale bool, err error) {
	b.run, b.crowded, b.passedRetries, b.alarm = nil, false, false, time.Time{}
	if len(b.entries) == 0 {
		return false, nil
	}
	claimed, err := b.listClaims(ctx)
	if err != nil {
		return false, err
	}
	length := max(want, runLength)
	if b.crowded && !b.racing() { // the run will serve once
		length = want
	}
	skip := 0
	if b.runs > 0 && b.racing() {
		skip, b.runs = min(b.lane*length, (len(b.entries)-len(claimed))/2), b.runs-1
	}
	if skip > 0 { // so if the lane is empty, try the head at once
		b.crowded = true
		b.wakeAt(time.Now())
	}

	at, missed, size := 0, 0, 0
	defer func() { b.compact(at) }()
	for at < len(b.entries) && len(b.run) < want && size < readBudget {
		var next []*entry
		for window := b.window(length - len(b.run) + missed); at < len(b.entries) && len(next) < window; at++ {
			e := b.entries[at]
			if b.queue.delayed && e.early() { // and so are all behind it
				b.wakeAt(time.UnixMilli(e.due))
				break
			}
			if e.gone || claimed[e.name] || b.passesOver(e) {
				continue
			}
			if skip--; skip < 0 {
				next = append(next, e)
			}
		}
		if len(next) == 0 {
			break
		}
		gone, bytes, err := b.read(ctx, next)
		if err != nil {
			return false, err
		}
		if missed, size = missed+gone, size+bytes; len(b.run) < want && missed > length+len(b.entries)/namesPerRead {
			return true, nil
		}
	}
	return false, nil
}

// window limits a read by what is known of the items' size.
func (b *backlog) window(wanted int) int {
	if b.largest == 0 {
		return min(wanted, runLength)
	}
	return min(wanted, readBudget/b.largest+1)
}

// read adds the entries that still exist to the run.
func (b *backlog) read(ctx context.Context, entries []*entry) (gone, size int, err error) {
	q := b.queue
	paths := make([]string, len(entries))
	for i, e := range entries {
		paths[i] = q.itemPath(e.name)
	}
	nodes, err := q.client.GetMany(ctx, paths...)
	largest := 0
	for i, node := range nodes {
		if entries[i].gone = errors.Is(node.Err, client.ErrNoNode); entries[i].gone {
			gone++
			continue
		}
		c := candidate{entry: entries[i], data: node.Data, version: node.Stat.Version, attempts: attempts(node.Stat), err: node.Err}
		if largest = max(largest, len(c.data), 1); c.attempts > 0 {
			b.notes[c.name] = tried
		}
		switch {
		case b.passesOver(c.entry):
			continue
		case c.err != nil:
		case !q.delayed && c.early():
			c.err = errors.New("its name has a due time, which needs WithDelays, or a DistributedIdQueue id that reads as one")
		default:
			c.items, c.err = q.decode(c.data)
		}
		b.run, size = append(b.run, c), size+len(c.data)
	}
	if largest > 0 {
		b.largest = largest
	}
	return gone, size, err
}

// listClaims returns the names of the claimed items.
func (b *backlog) listClaims(ctx context.Context) (map[string]bool, error) {
	q := b.queue
	names, stat, err := b.watchChildren(ctx, q.claims, &b.claimsWatch)
	if err == nil && stat.Czxid == 0 && q.framed {
		err = q.createPersistent(ctx, q.claims)
	}
	own := make(map[string]bool, len(b.held))
	for _, it := range b.held {
		own[it.entry.name] = true
	}
	prefix, _ := q.prefixes()
	claimed := make(map[string]bool, len(names))
	for _, name := range names {
		if parseName(name, prefix) != nil {
			claimed[name] = true
			b.crowded = b.crowded || !own[name]
		}
	}
	return claimed, err
}

// next returns the plain items at the head of the run that fit in a request.
func (b *backlog) next(limit int) []candidate {
	room := b.queue.maxItemSize() - len(b.run[0].data)
	n := 1
	for ; n < min(limit, len(b.run)) && len(b.run[n].items) == 1; n++ {
		if room -= len(b.run[n].data); room < 0 {
			break
		}
	}
	return b.run[:n]
}

// beaten notes that another consumer was first. That is a race only if the item
// was free a moment ago; otherwise the run was merely out of date.
func (b *backlog) beaten(fresh bool) {
	if b.run = nil; fresh {
		b.raced, b.lane, b.runs = time.Now(), 1+rand.IntN(lanes), runsInLane
	}
}

// reject passes over an item of the run from now on, and says why.
func (b *backlog) reject(c candidate, reason error) error {
	b.notes[c.name] = undeliverable
	b.siftRun()
	return fmt.Errorf("%w: %q: %w", ErrMalformed, c.name, reason)
}

// admitRetries says whether the run may have items that have had an attempt.
func (b *backlog) admitRetries(admit bool) {
	switch b.firstsAlone = !admit; {
	case !admit:
		b.siftRun()
	case b.passedRetries: // they are ahead of the run
		b.run, b.passedRetries = nil, false
	}
}

func (b *backlog) siftRun() {
	b.run = slices.DeleteFunc(b.run, func(c candidate) bool { return b.passesOver(c.entry) })
}

func (b *backlog) passesOver(e *entry) bool {
	note := b.notes[e.name]
	if note == tried && b.firstsAlone {
		b.passedRetries = true
		return true
	}
	return note == undeliverable
}
