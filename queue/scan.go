package queue

import (
	"context"
	"errors"
	"time"

	"github.com/zkdocent/docent/client"
)

// A scan goes through the entries in order, and yields those that may be free.
type scan struct {
	*choice
	at     int
	now    time.Time
	passed bool                  // an entry that can become free
	alarm  time.Time             // when the first of those will, if that is known
	delays map[int]time.Duration // of the back-off, by attempts
}

func newScan(c *choice) *scan {
	return &scan{choice: c, now: time.Now(), delays: make(map[int]time.Duration)}
}

// next returns nil at the end.
func (s *scan) next() *entry {
	for ; s.at < len(s.entries); s.at++ {
		switch e := s.entries[s.at]; {
		case e.gone, e.undeliverable:
		case s.claims[e.name]:
			s.passed = s.passed || e.held == 0
		case s.queue.delayed && s.mustWait(time.UnixMilli(e.due)): // All the items behind this one must wait too.
			return nil
		case !s.backsOff(e):
			s.at++
			return e
		}
	}
	return nil
}

// take returns up to n of the next entries that suit.
func (s *scan) take(n int, suits func(*entry) bool) (entries []*entry) {
	for len(entries) < n {
		e := s.next()
		if e == nil {
			break
		}
		if suits(e) {
			entries = append(entries, e)
		}
	}
	return entries
}

// backsOff counts from when this Queue first saw an item with so many attempts. So the wait also
// follows a crash, and needs neither a claim nor another machine's clock.
func (s *scan) backsOff(e *entry) bool {
	if s.backoff == nil || e.attempts == 0 {
		return false
	}
	if s.delays[e.attempts] == 0 {
		s.delays[e.attempts] = s.backoff.Delay(e.attempts - 1)
	}
	return s.mustWait(e.attemptsSeen.Add(s.delays[e.attempts]))
}

func (s *scan) mustWait(until time.Time) bool {
	if !s.now.Before(until) {
		return false
	}
	s.passed = true
	if s.alarm.IsZero() || until.Before(s.alarm) {
		s.alarm = until
	}
	return true
}

// read adds the entries that turn out to be free to the run, and returns their size.
func (s *scan) read(ctx context.Context, entries []*entry) (size int, err error) {
	q := s.queue
	paths := make([]string, len(entries))
	for i, e := range entries {
		paths[i] = q.itemPath(e.name)
	}
	nodes, err := q.client.GetMany(ctx, paths...)
	largest := 0
	for i, node := range nodes {
		e := entries[i]
		if e.gone = errors.Is(node.Err, client.ErrNoNode); e.gone {
			continue
		}
		if n := attempts(node.Stat); n != e.attempts {
			e.attempts, e.attemptsSeen = n, time.Now()
		}
		c := candidate{entry: e, data: node.Data, version: node.Stat.Version, err: node.Err}
		largest = max(largest, len(c.data), 1)
		switch {
		case s.backsOff(e):
			continue
		case c.err != nil:
		case !q.delayed && e.due > s.now.UnixMilli():
			c.err = errors.New("its name has a due time, which needs WithDelays, or a DistributedIdQueue id that reads as one")
		default:
			c.items, c.err = q.decode(c.data)
		}
		s.run, size = append(s.run, c), size+len(c.data)
	}
	if largest > 0 {
		s.largest = largest
	}
	return size, err
}
