package queue

import (
	"math/rand/v2"
	"time"
)

const (
	fewestLanes, mostLanes = 16, 1024

	// laneLife is how long a consumer counts as crowded after a lost race. Its next take then goes back to the
	// front, so new urgent items, and those in lanes that nobody has chosen, wait about that long at most.
	laneLife = time.Second
)

// A lane keeps busy consumers from fighting over every item. The hashes of their names divide the items
// into lanes. A consumer that has lost a race is crowded for a while, and keeps to a random lane until that
// is empty, or a new listing comes. If it loses a race even there, it divides the items twice as finely.
type lane struct {
	among   int       // how many lanes there are, for this consumer
	entries []*entry  // nil if the consumer is in no lane
	until   time.Time // zero unless the consumer is crowded
}

func (l *lane) active() bool  { return l.entries != nil }
func (l *lane) crowded() bool { return !l.until.IsZero() }

// enter takes note of a lost race, and picks a lane.
func (l *lane) enter(entries []*entry, now time.Time) {
	if l.active() {
		l.among *= 2
	}
	if !l.crowded() {
		l.until = now.Add(laneLife)
	}
	l.among = min(max(l.among, fewestLanes), mostLanes)
	l.pick(entries)
}

// pick goes into the lane of a random entry, since most lanes of a short queue are empty.
func (l *lane) pick(entries []*entry) {
	l.leave()
	entries = mostUrgent(entries, l.among)
	if len(entries) == 0 {
		return
	}
	chosen := l.of(entries[rand.N(len(entries))])
	l.entries = keep(entries, func(e *entry) bool { return l.of(e) == chosen })
}

func (l *lane) of(e *entry) int { return int(e.hash%mostLanes) % l.among }

// mostUrgent returns the first n entries, and the rest only up to the next change of priority. So a
// consumer in a lane never goes far past more urgent items.
func mostUrgent(entries []*entry, n int) []*entry {
	for i := n; i < len(entries); i++ {
		if entries[i].priority != entries[i-1].priority {
			return entries[:i]
		}
	}
	return entries
}

// expire ends a crowded time that is over. The other consumers may have left, so the next lane is wider.
func (l *lane) expire(now time.Time) {
	if l.crowded() && !now.Before(l.until) {
		*l = lane{among: l.among / 2}
	}
}

func (l *lane) leave() { l.entries = nil }
