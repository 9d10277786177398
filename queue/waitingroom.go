package queue

import (
	"sync"

	"github.com/zkdocent/docent/internal/chans"
)

// maxWaiting bounds the claims that one Consume keeps on items that wait for
// their next attempt. Further ones stay in the queue, and new items go past.
const maxWaiting = 1000

// A waitingRoom counts the items that have had an attempt, from their claim
// until they have a worker.
type waitingRoom struct {
	room chans.Bell // rings when the crowd has gone

	mu      sync.Mutex
	waiting int
	due     int // of those, how many have waited out their back-off
}

// crowded says not to claim more of them: they would only wait, out of other
// consumers' reach.
func (w *waitingRoom) crowded() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.full()
}

// full needs w.mu.
func (w *waitingRoom) full() bool { return w.waiting >= maxWaiting || w.due > 0 }

func (w *waitingRoom) add(waiting, due int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wasFull := w.full()
	w.waiting, w.due = w.waiting+waiting, w.due+due
	if wasFull && !w.full() {
		w.room.Ring()
	}
}
