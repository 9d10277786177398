package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/schedule"
)

// A timetable follows the runs of one schedule.
type timetable struct {
	*run
	name, path string
	period     time.Duration

	mu   sync.Mutex
	last *jobCall // nil before the first
}

// A jobCall is one call of the job.
type jobCall struct {
	schedule.Run
	term                *schedule.Hold
	returned, succeeded bool
	finished            bool // this call or an earlier one for its period has succeeded
}

// By default a period may be skipped if no replica was running when it fell due. So the replicas
// of one schedule never stop, and those of the other, which come and go, catch up with everything.
func scheduleWorkload(_ context.Context, r *run) error {
	steady, restless := r.newTimetable("schedule", "/schedule"), r.newTimetable("restless schedule", "/restless")
	for _, m := range r.sheltered() {
		r.closers = append(r.closers, r.keepRunning(fmt.Sprintf("%s (%v)", steady.name, m), steady.replica(m)))
		replica := restless.replica(m, schedule.WithCatchUp(math.MaxInt))
		r.addWorker("restless replicas", m, 100*time.Millisecond, func(ctx context.Context) (bool, error) {
			ctx, cancel := r.withTimeout(ctx, rand.N(2*time.Second))
			defer cancel()
			return true, unexcused(patiently(ctx), replica(ctx))
		})
	}
	return nil
}

func (r *run) newTimetable(name, path string) *timetable {
	t := &timetable{run: r, name: name, path: path, period: r.stretch(time.Second)}
	r.keep(path + "/record")
	r.addDirector(name, func(ctx context.Context) (bool, error) {
		now := time.Now()
		for !t.hasReached(now) && r.pause(ctx, 50*time.Millisecond) {
		}
		return ctx.Err() == nil, nil
	})
	return t
}

func (t *timetable) replica(m *member, opts ...schedule.Option) func(context.Context) error {
	s := schedule.New(m.Client, t.path, schedule.Every(t.period), append(opts, schedule.WithRetry(retry.Exponential(time.Millisecond)))...)
	return func(ctx context.Context) error {
		return s.Run(ctx, func(ctx context.Context, run schedule.Run) error {
			c := &jobCall{Run: run, term: s.HoldFrom(ctx)}
			if err := t.begin(c); err != nil {
				if !errors.Is(err, schedule.ErrLost) {
					t.fail(fmt.Errorf("%s (%v): %w", t.name, m, err))
				}
				return err
			}
			m.hold(ctx)
			return t.end(c, !oneIn(8) && (ctx.Err() == nil || oneIn(2)))
		})
	}
}

// begin compares a call with the one before. A call whose term is lost already may come
// out of order, so it is refused with that error.
func (t *timetable) begin(c *jobCall) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	last := t.last
	lastLost := last != nil && errors.Is(last.term.Err(), schedule.ErrLost)
	if err := c.term.Err(); err != nil {
		return err
	}
	switch {
	case c.Due.After(time.Now()):
		return fmt.Errorf("the period of %v has run early", c.Due)
	case last == nil:
	case !last.returned && !lastLost:
		return fmt.Errorf("two runs overlap: %+v and %+v", last.Run, c.Run)
	case c.Token < last.Token:
		return fmt.Errorf("the token has fallen: %+v follows %+v", c.Run, last.Run)
	case c.Due.Equal(last.Due) && (c.Attempt <= last.Attempt || last.succeeded && !lastLost):
		return fmt.Errorf("a run was repeated: %+v follows %+v", c.Run, last.Run)
	case c.Due.Equal(last.Due):
		c.finished = last.finished
		if last.succeeded {
			t.note("runs repeated, as their leader was lost before it could record them")
		}
	case !c.Due.Equal(last.Due.Add(t.period)) || !last.finished:
		return fmt.Errorf("a period was missed: %+v follows %+v", c.Run, last.Run)
	}
	t.last = c
	return nil
}

// end returns what the job should.
func (t *timetable) end(c *jobCall, succeeds bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	c.returned, c.succeeded, c.finished = true, succeeds, c.finished || succeeds
	if !succeeds {
		return errOnPurpose
	}
	return nil
}

// hasReached reports whether every period up to that time has begun.
func (t *timetable) hasReached(when time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.last != nil && t.last.Due.Add(t.period).After(when)
}
