package schedule

import (
	"encoding/json"
	"fmt"
	"time"
)

const recordFormat = 1

// A record is all that one leader hands on to the next. Its times are in UTC.
type record struct {
	Format int    `json:"format"`
	Spec   string `json:"spec"`
	// Next is the first period that has had no attempt. It is always after Last.Due, which
	// is why a clock that is set back repeats nothing.
	Next time.Time `json:"next"`
	// Seen is when a leader last wrote the record, by its own clock.
	Seen        time.Time `json:"seen"`
	LastSuccess time.Time `json:"last_success,omitzero"`
	Last        Attempt   `json:"last,omitzero"`

	// Gap counts the periods that were skipped since the last one that ran to an end.
	Gap     int   `json:"gap,omitempty"`
	Skipped Skips `json:"skipped,omitzero"`
}

func decodeRecord(data []byte) (r record, _ error) {
	var problem string
	switch err := json.Unmarshal(data, &r); {
	case r.Format > recordFormat:
		problem = fmt.Sprintf("it has format %d, which needs a later version of Docent", r.Format)
	case err != nil:
		problem = fmt.Sprintf("%.200s", err)
	case r.Format != recordFormat || r.Next.IsZero() || r.Seen.IsZero():
		problem = `it lacks "format", "next" or "seen"`
	case r.Last == Attempt{}:
		return r, nil
	case !r.Last.unfinished() && r.Last.Outcome != Succeeded && r.Last.Outcome != GaveUp:
		problem = fmt.Sprintf("the outcome %.50q is unknown", r.Last.Outcome)
	case r.Last.Number < 1 || r.Last.Due.IsZero() || !r.Last.Due.Before(r.Next):
		problem = `"last" needs an attempt of 1 or more, and a due time before "next"`
	default:
		return r, nil
	}
	return record{}, fmt.Errorf("%w: %s", ErrMalformed, problem)
}

// withSpec returns the record, which may be zero, of a schedule that follows spec from now on. The
// waiting periods of the old spec are skipped, unless the latest has been started.
func (r record) withSpec(spec Spec, now time.Time) record {
	if !r.Next.IsZero() && !r.Next.After(now) {
		if r.Last.unfinished() {
			r = r.giveUp()
		}
		if old := parseSpec(r.Spec); old.Err() == nil {
			r = r.skipUntil(old, old.Next(now))
		} else {
			r = r.skip(1, r.Next) // That is the only one that is known.
		}
	}
	r.Format = recordFormat
	r.Spec = spec.String()
	r.Next = spec.Next(later(now, r.Last.Due)).UTC()
	return r
}

// keepLatest skips all but the latest n of the periods that are waiting. It needs an n of 1 or more.
func (r record) keepLatest(spec Spec, now time.Time, n int) record {
	if r.Next.After(now) {
		return r
	}
	if r.Last.unfinished() && spec.times.lastN(r.Next, now, n-1).After(r.Next) {
		r = r.giveUp()
	}
	return r.skipUntil(spec, spec.times.lastN(r.Next, now, n))
}

// giveUp skips the period that has been started.
func (r record) giveUp() record {
	r.Last = r.Last.givenUp()
	return r.skip(1, r.Last.Due)
}

// skipUntil makes next the first period that has had no attempt.
func (r record) skipUntil(spec Spec, next time.Time) record {
	if !next.After(r.Next) {
		return r
	}
	r = r.skip(spec.times.count(r.Next, next), spec.times.lastN(r.Next, next.Add(-1), 1))
	r.Next = next.UTC()
	return r
}

func (r record) skip(n int, latest time.Time) record {
	r.Gap += n
	r.Skipped = Skips{Count: r.Skipped.Count + n, Latest: latest.UTC()}
	return r
}

// withoutFuture drops what a clock that was ahead has left in a record, given the true time of that write.
func (r record) withoutFuture(spec Spec, written time.Time) record {
	r.Seen = written.UTC()
	r.Next = earlier(r.Next, spec.Next(written).UTC())
	r.Last.Retry = time.Time{}
	if r.Last.Due.After(written) {
		r.Last = Attempt{}
		r.Gap = 0
	}
	if r.Skipped.Latest.After(written) {
		r.Skipped.Latest = time.Time{}
		r.Gap = 0
	}
	if r.LastSuccess.After(written) {
		r.LastSuccess = time.Time{}
	}
	return r
}

// begin returns the record with the next attempt running.
func (r record) begin(spec Spec, token int64, now time.Time) record {
	if r.Last.unfinished() {
		r.Last = startAttempt(r.Last.Due, r.Last.Number+1, token, now)
		return r
	}
	r.Last = startAttempt(r.Next, 1, token, now)
	r.Next = spec.Next(r.Next).UTC()
	return r
}

// end returns the record with the outcome of its running attempt.
func (r record) end(a Attempt) record {
	r.Last = a
	if !a.unfinished() {
		r.Gap = 0
	}
	if a.Outcome == Succeeded {
		r.LastSuccess = a.Due
	}
	return r
}
