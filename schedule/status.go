package schedule

import (
	"context"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/recipes"
)

// An Outcome says how an attempt stands.
type Outcome string

// The outcomes. After Running, Failed and Interrupted the same period comes next.
const (
	// Running has no end recorded. If the leader's token is not the attempt's, its process
	// has crashed or been cut off.
	Running Outcome = "running"
	// Succeeded returned nil.
	Succeeded Outcome = "succeeded"
	// Failed returned an error or panicked, and is tried again at [Attempt.Retry].
	Failed Outcome = "failed"
	// Interrupted returned an error during a shutdown or after a loss of leadership, and is
	// tried again at once.
	Interrupted Outcome = "interrupted"
	// GaveUp failed at a limit of [WithRetry].
	GaveUp Outcome = "gave_up"
)

// An Attempt is what has been recorded of one [Run]. Its times are in UTC, by the clock of
// the replica that made it.
type Attempt struct {
	Due     time.Time `json:"due"`
	Number  int       `json:"attempt"`
	Token   int64     `json:"token"`
	Outcome Outcome   `json:"outcome"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Retry   time.Time `json:"retry,omitzero"`  // when the next attempt may start, if this one Failed
	Error   string    `json:"error,omitempty"` // its first 1,024 bytes; escape it before you print it
}

// unfinished reports whether the attempt's period has still to run.
func (a Attempt) unfinished() bool {
	return a.Outcome == Running || a.Outcome == Failed || a.Outcome == Interrupted
}

// A Status says how far a schedule has got.
type Status struct {
	Spec        string     // of the last leader, as [Spec.String] gives it
	Last        Attempt    // zero before the first run
	LastSuccess time.Time  // the due time of the last period that succeeded, or zero
	Next        time.Time  // the due time of the first period that has had no attempt
	Leader      *Contender // nil if no replica is in line; a crashed one stays until its session expires
}

// ReadStatus returns the status of the schedule at path, for any process. It writes nothing,
// and sees every change that finished before the call. If no replica has ever led, the error
// matches [client.ErrNoNode].
func ReadStatus(ctx context.Context, c *client.Client, path string) (Status, error) {
	st := newStore(c, path)
	leader, err := recipes.NewLine(c, path, recipes.Rule(znodes.Schedule)).Front(ctx) // This catches up, also for the read below.
	if err == nil {
		err = st.load(ctx)
	}
	if err == nil && !st.exists() {
		err = client.ErrNoNode
	}
	if err != nil {
		return Status{}, &client.Error{Op: "read the schedule", Path: path, Err: err}
	}
	r := st.record
	return Status{Spec: r.Spec, Last: r.Last, LastSuccess: r.LastSuccess, Next: r.Next, Leader: leader}, nil
}
