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
// is empty. If it loses a race even there, it divides the items twice as finely.
type lane struct {
	among   int       // how many lanes there are, for this consumer
	entries []*entry  // nil if the consumer is in no lane
	until   time.Time // zero unless the consumer is crowded
}

func (l *lane) active() bool  { return l.entries != nil }
func (l *lane) crowded() bool { return !l.until.IsZero() }

// enter picks a random lane. It considers as many entries as there are lanes, and the rest only up to the
// next change of priority. So a consumer never goes far past more urgent items.
func (l *lane) enter(entries []*entry, now time.Time) {
	if l.active() {
		l.among *= 2
	}
	if !l.crowded() {
		l.until = now.Add(laneLife)
	}
	l.among = min(max(l.among, fewestLanes), mostLanes)
	chosen := rand.N(l.among)
	l.entries = []*entry{}
	for i, e := range entries {
		if i >= l.among && e.priority != entries[i-1].priority {
			break
		}
		if int(e.hash%mostLanes)%l.among == chosen {
			l.entries = append(l.entries, e)
		}
	}
}

// expire ends a crowded time that is over. The other consumers may have left, so the next lane is wider.
func (l *lane) expire(now time.Time) {
	if l.crowded() && !now.Before(l.until) {
		*l = lane{among: l.among / 2}
	}
}

func (l *lane) leave() { l.entries = nil }
