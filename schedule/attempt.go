package schedule

import (
	"fmt"
	"strings"
	"time"
)

const maxErrorText = 1024 // bytes

// An Outcome says how an attempt stands.
type Outcome string

// The outcomes. After Running, Failed and Interrupted the same period comes next, unless later ones
// push it out; see [WithCatchUp].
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
	// GaveUp is not tried again. It has reached a limit of [WithRetry], has given way to a later period,
	// was given up by [Skip], or was triggered and has failed.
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

	Triggered bool `json:"triggered,omitempty"` // by [Trigger]
}

// unfinished reports whether the attempt's period has still to run.
func (a Attempt) unfinished() bool {
	return a.Outcome == Running || a.Outcome == Failed || a.Outcome == Interrupted
}

func startAttempt(due time.Time, number int, token int64, now time.Time) Attempt {
	return Attempt{Due: due, Number: number, Token: token, Outcome: Running, Started: now}
}

// isFailing reports whether the period is still to run, although an attempt at it has ended.
func (a Attempt) isFailing() bool { return a.unfinished() && (a.Outcome != Running || a.Number > 1) }

// awaits reports whether a is the running attempt whose outcome ended has.
func (a Attempt) awaits(ended Attempt) bool {
	return a.Outcome == Running && a.Token == ended.Token && a.Number == ended.Number && a.Due.Equal(ended.Due)
}

func (a Attempt) givenUp() Attempt {
	a.Outcome = GaveUp
	a.Retry = time.Time{}
	return a
}

// errorText keeps the record small and valid, whatever a job returns.
func errorText(err error) string {
	text := fmt.Sprint(err) // Sprint survives an Error method that panics.
	text = strings.ToValidUTF8(text, "\uFFFD")
	return strings.ToValidUTF8(text[:min(len(text), maxErrorText)], "") // The cut may have split a rune.
}
