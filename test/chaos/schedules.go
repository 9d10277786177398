package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/schedule"
)

// A timetable follows the runs of one schedule.
type timetable struct {
	*run
	name, path string
	period     time.Duration
	catchUp    int // 1 or math.MaxInt

	mu        sync.Mutex
	last      *jobCall           // nil before the first
	periodic  *jobCall           // the last that was not triggered
	triggered map[int64]*jobCall // the last for each due time, in Unix nanoseconds
	first     time.Time          // the first due time that has run
	succeeded map[int64]bool     // by due time, in Unix nanoseconds

	broken      int64 // the token of the last leader that an operator has set out to remove
	paused      bool
	sincePaused int // how many periods have begun
}

// A jobCall is one call of the job.
type jobCall struct {
	schedule.Run
	term      *schedule.Hold
	stint     *stint
	returned  time.Time
	succeeded bool
}

// A stint is one call of Run.
type stint struct {
	sessionTimeout time.Duration
	stopped        <-chan struct{}
	ended          time.Time // zero until Run has returned; timetable.mu guards it
}

// wasGivenUp reports whether a Run that was stopped has had a whole session timeout to record the
// call's outcome. It then gives up, which happens when the client's link is full.
func (c *jobCall) wasGivenUp() bool {
	until := cmp.Or(c.stint.ended, time.Now())
	return chans.Closed(c.stint.stopped) && until.Sub(c.returned) >= c.stint.sessionTimeout
}

// The replicas of one schedule never stop, and an operator steers it. Those of the other come and go, and
// must run every period.
func scheduleWorkload(_ context.Context, r *run) error {
	steady := r.newTimetable("schedule", "/schedule", 1)
	restless := r.newTimetable("restless schedule", "/restless", math.MaxInt)
	for _, m := range r.sheltered() {
		r.closers = append(r.closers, r.keepRunning(fmt.Sprintf("%s (%v)", steady.name, m), steady.replica(m)))
		replica := restless.replica(m)
		r.addWorker("restless replicas", m, 100*time.Millisecond, func(ctx context.Context) (bool, error) {
			ctx, cancel := r.withTimeout(ctx, rand.N(2*time.Second))
			defer cancel()
			return true, unexcused(patiently(ctx), replica(ctx))
		})
	}
	r.addDirector("schedule's operator", steady.steer)
	return nil
}

func (r *run) newTimetable(name, path string, catchUp int) *timetable {
	t := &timetable{
		run: r, name: name, path: path, period: r.stretch(time.Second), catchUp: catchUp,
		triggered: make(map[int64]*jobCall), succeeded: make(map[int64]bool),
	}
	r.keep(path + "/record")
	r.keep(path + "/orders")
	r.addDirector(name, func(ctx context.Context) (bool, error) {
		now := time.Now()
		for !t.hasReached(now) && r.pause(ctx, 50*time.Millisecond) {
		}
		return ctx.Err() == nil, nil
	})
	return t
}

func (t *timetable) replica(m *member) func(context.Context) error {
	s := schedule.New(m.Client, t.path, schedule.Every(t.period), schedule.WithCatchUp(t.catchUp), schedule.WithRetry(retry.Exponential(time.Millisecond)))
	return func(ctx context.Context) error {
		this := &stint{sessionTimeout: memberTimeout(m.id, t.timeout), stopped: ctx.Done()}
		defer t.endStint(this)
		return s.Run(ctx, func(ctx context.Context, run schedule.Run) error {
			c := &jobCall{Run: run, term: s.HoldFrom(ctx), stint: this}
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

func (t *timetable) endStint(s *stint) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.ended = time.Now()
}

// mayRepeat needs t.mu. It reports whether the record can lack a success of the call.
func (t *timetable) mayRepeat(c *jobCall) bool { return !c.succeeded || t.isLost(c) || c.wasGivenUp() }

// isLost needs t.mu. A leader that an operator removes hears of that only later.
func (t *timetable) isLost(c *jobCall) bool {
	return c.Token <= t.broken || errors.Is(c.term.Err(), schedule.ErrLost)
}

// begin compares a call with those before. A call whose term is lost already may come
// out of order, so it is refused with that error.
func (t *timetable) begin(c *jobCall) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	last := t.last
	lastLost := last != nil && t.isLost(last)
	if t.isLost(c) {
		return schedule.ErrLost
	}
	switch {
	case c.Due.After(time.Now()):
		return fmt.Errorf("the period of %v has run early", c.Due)
	case last == nil:
	case last.returned.IsZero() && !lastLost:
		return fmt.Errorf("two runs overlap: %+v and %+v", last.Run, c.Run)
	case c.Token < last.Token:
		return fmt.Errorf("the token has fallen: %+v follows %+v", c.Run, last.Run)
	case t.catchUp == 1 && !c.Triggered && c.Token == last.Token && c.Due.Add(t.period).Before(last.returned):
		return fmt.Errorf("a period has run although a later one was waiting: %+v follows %+v", c.Run, last.Run)
	}
	t.last = c
	if c.Triggered {
		return t.beginTriggered(c)
	}
	return t.beginPeriodic(c)
}

// beginTriggered needs t.mu. Only a loss of the leader makes a triggered run come again.
func (t *timetable) beginTriggered(c *jobCall) error {
	last := t.triggered[c.Due.UnixNano()]
	t.triggered[c.Due.UnixNano()] = c
	if last != nil && (c.Attempt <= last.Attempt || !t.isLost(last)) {
		return fmt.Errorf("a triggered run was repeated: %+v follows %+v", c.Run, last.Run)
	}
	return nil
}

// beginPeriodic needs t.mu.
func (t *timetable) beginPeriodic(c *jobCall) error {
	last := t.periodic
	t.periodic = c
	if t.paused {
		t.sincePaused++
	}
	beforeTheGap := c.Due.Add(-time.Duration(c.Skipped+1) * t.period)
	switch {
	case last == nil:
		t.first = c.Due
	case t.sincePaused > 1: // One attempt may have been recorded just before the pause.
		return fmt.Errorf("a period has run during a pause: %+v", c.Run)
	case c.Due.Before(last.Due), c.Due.Equal(last.Due) && (c.Attempt <= last.Attempt || !t.mayRepeat(last)):
		return fmt.Errorf("a run was repeated: %+v follows %+v", c.Run, last.Run)
	case c.Skipped > 0 && t.catchUp == math.MaxInt, !beforeTheGap.Before(t.first) && !t.succeeded[beforeTheGap.UnixNano()]:
		return fmt.Errorf("a period was missed: %+v follows %+v", c.Run, last.Run)
	case c.Due.Equal(last.Due) && last.succeeded:
		t.note("runs repeated, as their leader could not record them")
	case c.Skipped > 0 && c.Attempt == 1:
		t.note("runs after skipped periods")
	}
	return nil
}

// end returns what the job should.
func (t *timetable) end(c *jobCall, succeeds bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	c.returned = time.Now()
	c.succeeded = succeeds
	if !succeeds {
		return errOnPurpose
	}
	if !c.Triggered {
		t.succeeded[c.Due.UnixNano()] = true
	}
	return nil
}

// hasReached reports whether the period that was the latest at that time, or a later one, has begun.
func (t *timetable) hasReached(when time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.periodic != nil && t.periodic.Due.Add(t.period).After(when)
}
