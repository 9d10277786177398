package schedule

import (
	"fmt"
	"strings"
	"time"

	"github.com/zkdocent/docent/client"
)

// A Spec says when periods fall due. Make one with [Every] or [Cron]. If their arguments
// are bad, [Spec.Err] and [Schedule.Run] say so.
type Spec struct {
	times dueTimes // nil if the spec is invalid
	zone  *time.Location
	text  string
	err   error
}

// dueTimes is an endless series of instants.
type dueTimes interface {
	// next returns the first one after t.
	next(t time.Time) time.Time
	// lastN looks at those from first, which is one of them, up to and including end. It
	// returns the earliest of the last n, or next(end) if n is zero.
	lastN(first, end time.Time, n int) time.Time
	// count returns how many there are from first, which is one of them, to just before end.
	count(first, end time.Time) int
}

// mostCounted bounds the count of skipped periods, which for a cron expression takes time.
const mostCounted = 1_000_000

// parseSpec is the inverse of [Spec.String]. The result is invalid if this host lacks the time zone.
func parseSpec(text string) Spec {
	if period, isInterval := strings.CutPrefix(text, "every "); isInterval {
		d, _ := time.ParseDuration(period) // Every refuses the zero of an error.
		return Every(d)
	}
	expression, name, _ := strings.Cut(text, " in ")
	zone, _ := time.LoadLocation(name) // Cron refuses the nil of an error.
	return Cron(expression, zone)
}

func invalidSpec(format string, args ...any) Spec {
	return Spec{err: fmt.Errorf("%w: %s", client.ErrBadArguments, fmt.Sprintf(format, args...))}
}

// Err says what is wrong with the spec, or is nil. It matches [client.ErrBadArguments].
func (s Spec) Err() error {
	if s.times == nil && s.err == nil {
		return invalidSpec("a spec must come from Every or Cron").err
	}
	return s.err
}

// Next returns the first due time after t, or the zero time if the spec is invalid.
func (s Spec) Next(t time.Time) time.Time {
	if s.times == nil {
		return time.Time{}
	}
	return s.times.next(t).In(s.zone)
}

// String returns a text such as "every 1h0m0s" or "30 2 * * * in Europe/Berlin".
func (s Spec) String() string { return s.text }

// Every falls due at each multiple of period since the Unix epoch, so no restart shifts it.
// Every(24*time.Hour) is due at midnight UTC. The period must be positive.
func Every(period time.Duration) Spec {
	if period <= 0 {
		return invalidSpec("the period must be positive, not %v", period)
	}
	return Spec{times: interval(period), zone: time.UTC, text: "every " + period.String()}
}

type interval time.Duration

func (i interval) next(t time.Time) time.Time {
	period, epoch := time.Duration(i), time.Unix(0, 0)
	shift := epoch.Sub(epoch.Truncate(period)) // Truncate counts from the year 1.
	return t.Add(-shift).Truncate(period).Add(shift).Add(period)
}

func (i interval) lastN(first, end time.Time, n int) time.Time {
	period, following := time.Duration(i), i.next(end)
	count := following.Sub(first) / period
	return following.Add(-period * min(count, time.Duration(n)))
}

func (i interval) count(first, end time.Time) int {
	return int(min(end.Sub(first)/time.Duration(i), mostCounted))
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
