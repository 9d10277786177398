package queue

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/zkdocent/docent/retry"
)

const (
	// runLength is how many items are read ahead, and readBudget their bytes.
	runLength  = 32
	readBudget = 4 << 20

	// namesPerRead is how many names can be listed for the cost of one more read.
	namesPerRead = 2000

	// A consumer that has lost a race keeps for shareLife to one of that many shares of the
	// items. Otherwise busy consumers would fight over every item.
	shares    = 16
	shareLife = time.Second
)

// A choice is the free items that a Queue will claim next, which it has read ahead.
type choice struct {
	backlog

	run     []candidate
	backoff *retry.Policy // that the run heeds
	first   bool          // no item can get ahead of the run, unless this Queue returns one
	heavy   bool          // the run has used up the readBudget
	retried bool          // it has had an item that had backed off
	largest int           // the size of the largest item in the last read

	share    uint32
	sharedAt time.Time
}

// A candidate is an item that has been read.
type candidate struct {
	*entry
	data    []byte
	version int32
	items   [][]byte
	err     error // why it cannot be delivered
}

func newChoice(q *Queue) choice {
	return choice{backlog: backlog{queue: q, ranked: q.prioritized || q.delayed}, first: true, largest: readBudget / runLength}
}

func (c *choice) sharing() bool { return time.Since(c.sharedAt) < shareLife }

// serves reports whether the run will do for a take, with no look at the server.
func (c *choice) serves(want int, backoff *retry.Policy) bool {
	if c.review() || backoff != c.backoff {
		c.run, c.backoff = nil, backoff
	}
	return c.enough(want) && (c.first || c.sharing())
}

func (c *choice) enough(want int) bool { return len(c.run) >= want || c.heavy && len(c.run) > 0 }

// fill reads the first items that are free into a new run. It first tries those that the
// consumer prefers, if any.
func (c *choice) fill(ctx context.Context, want int) error {
	defer func() {
		c.retried = c.backoff != nil && slices.ContainsFunc(c.run, func(c candidate) bool { return c.attempts > 0 })
	}()
	sharing, length := c.sharing(), want
	if sharing || c.first { // A longer run is likely to serve more than one take.
		length = max(want, runLength)
	}
	if sharing || c.retried { // New items alternate with retries, which could otherwise keep them out for ever.
		err := c.fillFrom(ctx, want, length, func(e *entry) bool {
			return (!sharing || e.hash%shares == c.share) && (!c.retried || e.attempts == 0)
		})
		c.first = false
		if err != nil || len(c.run) > 0 {
			return err
		}
		c.sharedAt = time.Time{}
	}
	return c.fillFrom(ctx, want, length, func(*entry) bool { return true })
}

func (c *choice) fillFrom(ctx context.Context, want, length int, suits func(*entry) bool) error {
	s := newScan(c)
	c.run, c.heavy = nil, false
	inVain, size := 0, 0
	for !c.enough(want) {
		entries := s.take(min(length-len(c.run), readBudget/c.largest+1), suits)
		if len(entries) == 0 {
			break
		}
		bytes, err := s.read(ctx, entries)
		if err != nil {
			return err
		}
		size += bytes
		if !slices.ContainsFunc(entries, func(e *entry) bool { return !e.gone }) {
			inVain++
		}
		c.heavy = size >= readBudget
		if inVain > 1+len(c.entries)/namesPerRead { // Others have taken so many that a new listing is cheaper.
			if err := c.list(ctx); err != nil {
				return err
			}
			s, c.run, inVain, size = newScan(c), nil, 0, 0
		}
	}
	c.first = !s.passed && !c.ranked
	c.compact(s.at)
	return nil
}

// next returns the plain items at the head of the run that fit in a request.
func (c *choice) next(limit int) []candidate {
	room := c.queue.maxItemSize() - len(c.run[0].data)
	n := 1
	for ; n < min(limit, len(c.run)) && len(c.run[n].items) == 1; n++ {
		room -= len(c.run[n].data)
		if room < 0 {
			break
		}
	}
	return c.run[:n]
}

// beaten notes that another consumer was first. That is a race only if the item
// was free a moment ago; otherwise the run was merely out of date.
func (c *choice) beaten(fresh bool) {
	c.run = nil
	if fresh {
		c.share, c.sharedAt = rand.Uint32N(shares), time.Now()
	}
}

// reject passes over an item from now on, and says why.
func (c *choice) reject(item candidate, reason error) error {
	item.undeliverable, c.run = true, nil
	return fmt.Errorf("%w: %q: %w", ErrMalformed, item.name, reason)
}
