package schedule

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/linger"
	"github.com/zkdocent/docent/recipes"
)

// longestSleep bounds how late a jump of the wall clock is noticed. Timers do not follow it.
const longestSleep = 10 * time.Second

// A leader is one term of a replica.
type leader struct {
	*replica
	hold           *Hold
	store          *store
	sessionTimeout time.Duration

	idleSince time.Time // since when it has been free to start a period; zero if the next step is to set it

	// The hooks have heard of these.
	skipsReported int
	startReported time.Time
}

// lead returns only with an error, which is the context's unless something lasting is wrong.
func (l *leader) lead(ctx context.Context) error {
	session, err := l.client.Patient().Session(ctx)
	if err != nil {
		return err
	}
	l.sessionTimeout = session.Timeout()
	defer l.reportStart(ctx, time.Time{})
	err = l.store.load(ctx)
	l.skipsReported = l.store.record.Skipped.Count
	for err == nil {
		l.report(ctx)
		err = errs.Ignore(l.step(ctx), errChanged)
	}
	return err
}

// step does the one thing that the stored state and the clock call for.
func (l *leader) step(ctx context.Context) error {
	now := l.now()
	s := l.store.state
	if s.orders.isPaused() {
		l.idleSince = time.Time{}
	} else if l.idleSince.IsZero() || now.Before(l.idleSince) { // The clock may have been set back.
		l.idleSince = now
	}
	s.record = l.revise(s, now)
	start := l.nextStart(s.record)
	switch {
	case s.orders.wantRun():
		s.orders = s.orders.begin(l.hold.Token(), now)
		return l.attempt(ctx, s, s.orders.Last)
	case !s.orders.isPaused() && !now.Before(start):
		s.record = s.record.begin(l.spec, l.hold.Token(), now)
		return l.attempt(ctx, s, s.record.Last)
	case s.record != l.store.record, !l.store.hasOrders:
		return l.save(ctx, s)
	case s.orders.isPaused():
		return l.await(ctx, time.Time{})
	default: // A period that falls due during a back-off may push the failing one out.
		return l.await(ctx, earlier(start, later(s.record.Next, l.spec.Next(now))))
	}
}

// revise returns the record with this leader's spec, and without the periods that are not to run.
func (l *leader) revise(s state, now time.Time) record {
	r := s.record
	if l.store.isFromTheFuture(now) {
		l.warn("correcting a schedule's record, which comes from a clock that was ahead", "clock", r.Seen, "server", l.store.stat.Modified)
		r = r.withoutFuture(l.spec, earlier(l.store.stat.Modified, now))
	}
	if r.Spec != l.spec.String() {
		r = r.withSpec(l.spec, now)
	}
	if s.orders.isPaused() {
		return r
	}
	r = r.keepLatest(l.spec, now, max(l.catchUp, 1))
	if missed := !r.Last.unfinished() && l.startOf(r.Next).Before(l.idleSince); missed && l.catchUp == 0 {
		r = r.skipUntil(l.spec, l.spec.Next(r.Next))
	}
	return r
}

// nextStart returns the time from which the next attempt at a period may start.
func (l *leader) nextStart(r record) time.Time {
	if r.Last.unfinished() {
		return r.Last.Retry // This is zero, and so means at once, unless the run failed.
	}
	return l.startOf(r.Next)
}

// save writes the state, provided that this replica still leads.
func (l *leader) save(ctx context.Context, s state) error {
	s.record.Seen = l.now()
	return l.store.save(ctx, s, l.hold.Guard())
}

// await sleeps until t, or until someone changes or deletes the record. A zero t never comes.
func (l *leader) await(ctx context.Context, t time.Time) error {
	watch, err := l.store.watch(ctx)
	defer watch.Stop()
	if err != nil {
		return err
	}
	if watch != nil && l.sleep(ctx, t, watch.Done()) {
		return nil
	}
	return l.store.load(ctx)
}

// sleep reports whether the wall clock has called for a step before ctx ended or wake was closed.
func (l *leader) sleep(ctx context.Context, t time.Time, wake <-chan struct{}) bool {
	for !l.store.isFromTheFuture(l.now()) {
		left := longestSleep
		if !t.IsZero() {
			left = min(left, t.Sub(l.now()))
		}
		if left <= 0 {
			break
		}
		select {
		case <-time.After(left):
		case <-wake:
			return false
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// attempt records a state in which a is running, makes that attempt, and records its outcome.
func (l *leader) attempt(ctx context.Context, s state, a Attempt) error {
	err := l.save(ctx, s)
	// If the reply was lost and an order came in between, the state has changed but has the attempt.
	if err != nil && !l.store.last(a).awaits(a) {
		return err
	}
	l.idleSince = time.Time{}
	l.report(ctx)
	_ = l.hold.Err() // This ends ctx, if the process has been paused for too long.
	if err := errs.FromContext(ctx); err != nil {
		return err
	}
	run := Run{Due: a.Due.In(l.spec.zone), Attempt: a.Number, Token: a.Token, Triggered: a.Triggered}
	if !a.Triggered {
		run.Skipped = s.record.Gap
	}
	called := time.Now()
	err = l.call(ctx, run)
	took := time.Since(called)
	a = l.judge(a, err)

	event := client.Event{
		Kind: client.RunEnded, Recipe: client.RecipeSchedule, Path: l.path, Duration: took,
		Attempt: run.Attempt, Interrupted: a.Outcome == Interrupted, Err: err,
	}
	if !a.Triggered { // A period that is repeated is not late.
		event.Due = run.Due
	}
	l.client.Report(ctx, event)
	if a.Outcome == Failed || a.Outcome == GaveUp {
		l.warn("a scheduled run failed", "due", run.Due, "attempt", run.Attempt, "outcome", a.Outcome, "error", err)
	}
	if err := l.saveOutcome(a); err != nil {
		l.warn("the outcome of a scheduled run was not recorded", "due", run.Due, "outcome", a.Outcome, "error", err)
		return fmt.Errorf("record the run that was due at %v: %w", run.Due, err)
	}
	return nil
}

// call calls the job, and makes an error of its panic.
func (l *leader) call(ctx context.Context, run Run) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if l.timeout > 0 {
		ctx, cancel = context.WithTimeout(ctx, l.timeout)
		defer cancel()
	}
	stop := l.withdrawStartOnLoss(ctx)
	defer stop()
	panicked, err := errs.Catch(func() error { return l.job(ctx, run) })
	if panicked != nil {
		l.warn("a scheduled run panicked", "due", run.Due, "panic", panicked.Value, "stack", string(panicked.Stack))
	}
	return err
}

// judge returns the attempt with the outcome that the job's result gives it.
func (l *leader) judge(a Attempt, result error) Attempt {
	a.Ended = l.now()
	if result == nil {
		a.Outcome = Succeeded
		return a
	}
	a.Error = errorText(result)
	switch delay, again := l.retry.Next(a.Number-1, a.Ended.Sub(a.Due)); {
	case l.running.Err() != nil, errors.Is(l.hold.Err(), ErrLost): // A release does not count, as that is the job's own doing.
		a.Outcome = Interrupted
	case again && !a.Triggered:
		a.Outcome, a.Retry = Failed, a.Ended.Add(delay)
	default:
		a.Outcome = GaveUp
	}
	return a
}

// saveOutcome goes on without the guard if the hold has ended, so that a job that finished
// as it was lost is not repeated. The record's version is enough then: the next leader must
// write before it calls the job, and only one of the two writes can succeed.
func (l *leader) saveOutcome(a Attempt) error {
	ctx, cancel := linger.After(l.running, l.sessionTimeout)
	defer cancel()
	err := l.store.saveOutcome(ctx, a, l.hold.Guard())
	if !errs.IsAny(err, ErrLost, recipes.ErrReleased) {
		return err
	}
	// Meanwhile the record may have been deleted, and a new one may have reached the same version.
	if err := l.store.load(ctx); err != nil {
		return err
	}
	return l.store.saveOutcome(ctx, a)
}

// report tells the log and the hooks what is new in the stored state. So they also hear of an operator's skip.
func (l *leader) report(ctx context.Context) {
	r := l.store.record
	if n := r.Skipped.Count - l.skipsReported; n > 0 {
		l.warn("a schedule has skipped periods", "count", n, "latest", r.Skipped.Latest)
		l.client.Report(ctx, client.Event{Kind: client.PeriodsSkipped, Recipe: client.RecipeSchedule, Path: l.path, Count: n, Due: r.Skipped.Latest})
	}
	l.skipsReported = r.Skipped.Count
	if l.store.exists() && !l.store.orders.isPaused() {
		l.reportStart(ctx, l.startOf(r.Next))
	} else {
		l.reportStart(ctx, time.Time{})
	}
}

func (l *leader) reportStart(ctx context.Context, start time.Time) {
	if !start.Equal(l.startReported) {
		l.startReported = start
		l.client.Report(ctx, client.Event{Kind: client.RunPlanned, Recipe: client.RecipeSchedule, Path: l.path, Due: start})
	}
}

// withdrawStartOnLoss tells the hooks at once if the term ends. Otherwise a job that hangs would keep its
// schedule looking late under the next leader. Nothing else may report until stop has returned.
func (l *leader) withdrawStartOnLoss(ctx context.Context) (stop func()) {
	withdrawn := make(chan struct{})
	cancel := context.AfterFunc(l.hold.Context(), func() {
		l.reportStart(ctx, time.Time{})
		close(withdrawn)
	})
	return func() {
		if !cancel() {
			<-withdrawn
		}
	}
}
