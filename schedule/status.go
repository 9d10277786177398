package schedule

import (
	"context"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/recipes"
)

// A Status says how far a schedule has got.
type Status struct {
	Spec        string     // of the last leader, as [Spec.String] gives it
	Last        Attempt    // zero before the first run
	LastSuccess time.Time  // the due time of the last period that succeeded, or zero
	Next        time.Time  // the due time of the first period that has had no attempt
	Leader      *Contender // nil if no replica is in line; a crashed one stays until its session expires

	Skipped       Skips
	Paused        time.Time   // when [Pause] was called; zero unless the schedule is paused
	Triggers      []time.Time // the due times of the runs of [Trigger] that have not started yet
	LastTriggered Attempt     // zero before the first of those has started
}

// Skips tells of the periods that a schedule has skipped.
type Skips struct {
	Count  int       `json:"count"`  // in all; one gap adds a million at most
	Latest time.Time `json:"latest"` // the due time of the last one
}

// ReadStatus returns the status of the schedule at path, for any process. It writes nothing,
// and sees every change that finished before the call. If no replica has ever led, the error
// matches [client.ErrNoNode].
func ReadStatus(ctx context.Context, c *client.Client, path string) (Status, error) {
	st := newStore(c, path)
	leader, err := leaderAt(ctx, c, path) // This catches up, also for the read below.
	if err == nil {
		err = st.load(ctx)
	}
	if err == nil && !st.exists() {
		err = client.ErrNoNode
	}
	if err != nil {
		return Status{}, &client.Error{Op: "read the schedule", Path: path, Err: err}
	}
	r, orders := st.record, st.orders
	return Status{
		Spec: r.Spec, Last: r.Last, LastSuccess: r.LastSuccess, Next: r.Next, Leader: leader,
		Skipped: r.Skipped, Paused: orders.Paused, Triggers: orders.Triggers, LastTriggered: orders.Last,
	}, nil
}

func leaderAt(ctx context.Context, c *client.Client, path string) (*Contender, error) {
	return recipes.NewLine(c, path, recipes.Rule(znodes.Schedule)).Front(ctx)
}
