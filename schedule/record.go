package schedule

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

const (
	recordFormat = 1
	maxErrorText = 1024 // bytes
)

// A record is all that one leader hands on to the next. Its times are in UTC.
type record struct {
	Format int    `json:"format"`
	Spec   string `json:"spec"`
	// Next is the first period that has had no attempt. It is always after Last.Due, which
	// is why a clock that is set back repeats nothing.
	Next time.Time `json:"next"`
	// Seen is when a replica was last known to be running. A leader writes whenever a period
	// falls due, so the periods after Seen have had no leader.
	Seen        time.Time `json:"seen"`
	LastSuccess time.Time `json:"last_success,omitzero"`
	Last        Attempt   `json:"last,omitzero"`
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

// nextStart returns the time from which the next attempt may start.
func (r record) nextStart() time.Time {
	if r.Last.unfinished() {
		return r.Last.Retry // This is zero, and so means at once, unless the run failed.
	}
	return r.Next
}

// firstUnseen returns the first period still to run that no leader has seen fall due.
func (r record) firstUnseen(spec Spec) time.Time {
	return later(r.Next, spec.Next(r.Seen).UTC())
}

// withSpec returns the record, which may be zero, of a schedule that follows spec from now
// on. If the old spec is behind, the new one takes over from there.
func (r record) withSpec(spec Spec, now time.Time) record {
	from := now
	if !r.Next.IsZero() {
		from = later(r.Last.Due, earlier(now, r.Next.Add(-1)))
	}
	r.Format, r.Spec, r.Next = recordFormat, spec.String(), spec.Next(from).UTC()
	return r
}

// afterDowntime returns the period to go on with, if no replica ran from Seen until end.
// That is Next, unless more than catchUp periods fell due in that time.
func (r record) afterDowntime(spec Spec, end time.Time, catchUp int) time.Time {
	if first := r.firstUnseen(spec); !first.After(end) {
		if kept := spec.times.lastN(first, end, catchUp); kept.After(first) {
			return kept.UTC()
		}
	}
	return r.Next
}

// begin returns the record with the next attempt running.
func (r record) begin(spec Spec, token int64, now time.Time) record {
	due, number := r.Last.Due, r.Last.Number+1
	if !r.Last.unfinished() {
		due, number, r.Next = r.Next, 1, spec.Next(r.Next).UTC()
	}
	r.Last = Attempt{Due: due, Number: number, Token: token, Outcome: Running, Started: now}
	return r
}

// awaits reports whether the record still waits for the outcome of a.
func (r record) awaits(a Attempt) bool {
	return r.Last.Outcome == Running && r.Last.Token == a.Token && r.Last.Number == a.Number && r.Last.Due.Equal(a.Due)
}

// end returns the record with the outcome of its running attempt.
func (r record) end(a Attempt) record {
	r.Last, r.Seen = a, later(r.Seen, a.Ended)
	if a.Outcome == Succeeded {
		r.LastSuccess = a.Due
	}
	return r
}

// errorText keeps the record small and valid, whatever a job returns.
func errorText(err error) string {
	text := fmt.Sprint(err) // Sprint survives an Error method that panics.
	text = strings.ToValidUTF8(text, "\uFFFD")
	return strings.ToValidUTF8(text[:min(len(text), maxErrorText)], "") // The cut may have split a rune.
}
