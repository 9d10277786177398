package naming

import (
	"fmt"
	"iter"
	"log/slog"
	"runtime/debug"
	"slices"

	"github.com/zkdocent/docent/naming/internal/balancer"
)

// A Picker decides which instance gets a call. Give one to [WithStrategy].
//
// [RoundRobin], [Random] and [ByKey] choose an instance. [Filter], [PreferZone]
// and [Weighted] decide what another picker has to choose from.
//
// They can be nested in any order, and the outermost applies first.
//
// In a picker of your own, do the slow work in Prepare. Inside PreferZone or Weighted it can be
// called twice for one change: once for the preferred instances, and once for the rest. Close waits
// for Prepare, so Prepare must not close the service or its transport.
//
// A pick fails with [ErrPicker] if your function panics, or returns a candidate that is from
// another Prepare, has been tried already, or has no port for the scheme. If Prepare or a function
// given to Filter or WeightedBy panics, all picks fail that way until the service next changes.
// Panics are logged with their stack.
type Picker interface {
	// Prepare returns the function that picks among candidates. It is called
	// after each change that leaves the service an available instance, and the
	// change takes effect when it returns. A picker that serves several services
	// is called concurrently.
	Prepare(candidates Candidates) PickFunc
}

// A PickFunc returns a candidate that the call admits, or false if it has none.
// It is called concurrently, and under no lock.
type PickFunc func(Call) (Candidate, bool)

// A Candidate is an available instance, as a [Picker] sees it. It is valid only
// for the PickFunc that was prepared with it.
type Candidate struct {
	entry  *entry
	from   *entries // tells it from a candidate of another time or service
	weight uint64
	tier   *Candidates // those that are preferred just as much; nil if all are
}

// Instance returns the instance that c stands for.
func (c Candidate) Instance() Instance { return c.entry.Instance }

// Weight is at least 1, and is 1 unless [Weighted] or [WeightedBy] has set it.
func (c Candidate) Weight() int { return int(c.weight) }

// Candidates are sorted by ID, and never change.
type Candidates struct {
	whole *entries    // a service's own list, which costs nothing to hand over
	part  []Candidate // used if whole is nil
}

// Len returns how many candidates there are.
func (cs Candidates) Len() int {
	if cs.whole == nil {
		return len(cs.part)
	}
	return cs.whole.len()
}

// At returns the candidate at an index from 0 to Len()-1.
func (cs Candidates) At(i int) Candidate {
	if cs.whole == nil {
		return cs.part[i]
	}
	return Candidate{entry: cs.whole.at(i), from: cs.whole, weight: 1}
}

// All yields the candidates in order.
func (cs Candidates) All() iter.Seq[Candidate] {
	return func(yield func(Candidate) bool) {
		for i := range cs.Len() {
			if !yield(cs.At(i)) {
				return
			}
		}
	}
}

// Where returns the candidates that keep accepts, to prepare another picker with.
func (cs Candidates) Where(keep func(Instance) bool) Candidates {
	var kept []Candidate
	for c := range cs.All() {
		if keep(c.Instance()) {
			kept = append(kept, c)
		}
	}
	return Candidates{part: kept}
}

// A Call is what an instance is being picked for.
type Call struct {
	// Key is from [Service.PickKey] or [ContextWithKey], and is empty if there is none.
	Key string

	scheme     string // of a Transport's request
	tried      [balancer.MaxAttempts - 1]string
	lastResort bool // failure reports no longer count
}

// Admits reports whether c may have the call. It may not if it has failed lately,
// if the request has been tried on it, or if it has no port for the request's
// scheme. When a picker finds nothing, it is asked once more with a call that
// admits those that have failed.
func (call Call) Admits(c Candidate) bool {
	e := c.entry
	return e != nil && (call.scheme != "http" || e.Port != 0) && (call.scheme != "https" || e.TLSPort != 0) &&
		!slices.Contains(call.tried[:], e.ID) && (call.lastResort || !e.resting() && !e.hangs())
}

// recoverPicker is deferred. It turns a panic in users' code into an error.
func recoverPicker(logger *slog.Logger, err *error) {
	if value := recover(); value != nil {
		*err = fmt.Errorf("%w: it panicked: %v", ErrPicker, value)
		logger.Error("a picker panicked", "panic", value, "stack", string(debug.Stack()))
	}
}
