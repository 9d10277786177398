package schedule

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/linger"
	"github.com/zkdocent/docent/recipes"
)

const (
	// longestSleep bounds how late a jump of the wall clock is noticed. Timers do not follow it.
	longestSleep = 10 * time.Second
	// usualSkew is how far two clocks may differ before that is worth a warning.
	usualSkew = time.Minute
)

// A leader is one term of a replica.
type leader struct {
	*replica
	hold           *Hold
	store          *store
	sessionTimeout time.Duration
}

// lead returns only with an error, which is the context's or errGiveWay unless something
// lasting is wrong.
func (l *leader) lead(ctx context.Context) error {
	session, err := l.client.Patient().Session(ctx)
	if err != nil {
		return err
	}
	l.sessionTimeout = session.Timeout()
	err = l.store.load(ctx)
	for err == nil {
		err = errs.Ignore(l.step(ctx), errChanged)
	}
	return err
}

// step does the one thing that the record and the clock call for.
func (l *leader) step(ctx context.Context) error {
	r, now := l.store.record, l.now()
	if r.Spec != l.spec.String() {
		r = r.withSpec(l.spec, now)
	}
	if next := r.afterDowntime(l.spec, l.startedBy(now), l.catchUp); !next.Equal(r.Next) {
		if l.mustGiveWay {
			return errGiveWay
		}
		l.warn("a schedule skips periods after downtime", "first", r.Next, "next", next)
		r.Next = next
	}
	start, unseen := r.nextStart(), r.firstUnseen(l.spec)
	switch {
	case !now.Before(start):
		return l.attempt(ctx, r.begin(l.spec, l.hold.Token(), now))
	case r != l.store.record, !now.Before(unseen): // The second case is a period that has fallen due during a back-off.
		return l.save(ctx, r)
	default:
		return l.await(ctx, earlier(start, unseen))
	}
}

// save writes the record, provided that this replica still leads.
func (l *leader) save(ctx context.Context, r record) error {
	r.Seen = l.now()
	return l.store.save(ctx, r, l.hold.Guard())
}

// await sleeps until t, or until someone changes or deletes the record.
func (l *leader) await(ctx context.Context, t time.Time) error {
	known := l.store.record
	watch, err := l.store.watch(ctx)
	defer watch.Stop()
	if err != nil || l.store.record != known {
		return err
	}
	if l.sleep(ctx, t, watch.Done()) {
		return nil
	}
	return l.store.load(ctx)
}

// sleep reports whether the wall clock reached t before ctx ended or wake was closed.
func (l *leader) sleep(ctx context.Context, t time.Time, wake <-chan struct{}) bool {
	warned := false
	for now := l.now(); now.Before(t); now = l.now() {
		if seen := l.store.record.Seen; !warned && seen.Sub(now) > usualSkew {
			warned = true
			l.warn("a schedule's record is ahead of the clock, so its job waits", "written", seen, "until", t)
		}
		select {
		case <-time.After(min(t.Sub(now), longestSleep)):
		case <-wake:
			return false
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// attempt records the attempt that r has running, makes it, and records its outcome.
func (l *leader) attempt(ctx context.Context, r record) error {
	if err := l.save(ctx, r); err != nil {
		return err
	}
	_ = l.hold.Err() // This ends ctx, if the process has been paused for too long.
	if err := errs.FromContext(ctx); err != nil {
		return err
	}
	a, called := r.Last, time.Now()
	run := Run{Due: a.Due.In(l.spec.zone), Attempt: a.Number, Token: a.Token}
	err := l.call(ctx, run)
	took := time.Since(called)
	a = l.judge(a, err)

	l.client.Report(ctx, client.Event{
		Kind: client.RunEnded, Recipe: client.RecipeSchedule, Path: l.path, Duration: took,
		Due: run.Due, Attempt: run.Attempt, Interrupted: a.Outcome == Interrupted, Err: err,
	})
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
func (l *leader) call(ctx context.Context, run Run) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The marker has the store until the job returns, also during a shutdown.
	var marker sync.WaitGroup
	marking, stopMarking := context.WithCancel(l.hold.Context())
	marker.Go(func() { l.markPeriods(marking) })
	defer func() {
		stopMarking()
		marker.Wait()
	}()
	panicked, err := errs.Catch(func() error { return l.job(ctx, run) })
	if panicked != nil {
		l.warn("a scheduled run panicked", "due", run.Due, "panic", panicked.Value, "stack", string(panicked.Stack))
	}
	return err
}

// markPeriods writes the record whenever a period falls due during a long run. Otherwise,
// if this process crashed, a newer replica would take those periods for downtime.
func (l *leader) markPeriods(ctx context.Context) {
	for l.store.exists() && l.sleep(ctx, l.store.record.firstUnseen(l.spec), nil) {
		if errs.Ignore(l.save(ctx, l.store.record), errChanged) != nil {
			return // If the cause lasts, the write of the outcome reports it.
		}
	}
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
	case again:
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
