package schedule

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// mostTriggers bounds the size of the orders.
const mostTriggers = 100

// orders are what operators have asked of a schedule. They have a znode of their own, since a leader
// that knows nothing of them would drop them from the record.
type orders struct {
	Paused   time.Time   `json:"paused,omitzero"`
	Triggers []time.Time `json:"triggers,omitempty"` // the due times of the runs that have not started
	Last     Attempt     `json:"last,omitzero"`      // of a triggered run
}

func decodeOrders(data []byte) (o orders, _ error) {
	if err := json.Unmarshal(data, &o); err != nil {
		return orders{}, fmt.Errorf("%w: its node %q: %.200s", ErrMalformed, ordersNode, err.Error())
	}
	return o, nil
}

func (o orders) equal(other orders) bool {
	return o.Paused.Equal(other.Paused) && o.Last == other.Last && slices.Equal(o.Triggers, other.Triggers)
}

func (o orders) isPaused() bool { return !o.Paused.IsZero() }

// wantRun reports whether a triggered run is waiting, or has been cut short.
func (o orders) wantRun() bool { return len(o.Triggers) > 0 || o.Last.unfinished() }

// begin returns the orders with the next triggered attempt running.
func (o orders) begin(token int64, now time.Time) orders {
	if o.Last.unfinished() {
		o.Last = startAttempt(o.Last.Due, o.Last.Number+1, token, now)
	} else {
		o.Last = startAttempt(o.Triggers[0], 1, token, now)
		o.Triggers = o.Triggers[1:]
	}
	o.Last.Triggered = true
	return o
}
