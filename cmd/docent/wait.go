package main

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/queue"
)

// A waitLimit is the flag --wait. Its zero value is no limit.
type waitLimit struct {
	limit time.Duration
	set   bool
}

func (w *waitLimit) addTo(cmd *cobra.Command) {
	cmd.Flags().VarP(w, "wait", "w", "give up after this long, such as 5m, or seconds; 0 only tries (default: no limit)")
}

// Set takes a bare number as seconds, as flock(1) does.
func (w *waitLimit) Set(text string) (err error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	if w.limit, err = time.ParseDuration(text); err != nil || w.limit < 0 {
		return errors.New("write 0, or a duration such as 90s or 5m")
	}
	w.set = true
	return nil
}

func (w *waitLimit) String() string {
	if !w.set {
		return ""
	}
	return w.limit.String()
}

func (*waitLimit) Type() string { return "duration" }

func (w *waitLimit) onlyTries() bool { return w.set && w.limit == 0 }

// await calls wait within the limit. If that takes long or runs out, it tells the
// user the obstacle, which is a phrase to follow "waiting for".
func (a *app) await(ctx context.Context, w waitLimit, obstacle func(context.Context) string, wait func(context.Context) error) error {
	waiting, cancel := ctx, context.CancelFunc(func() {})
	if w.onlyTries() {
		waiting, cancel = a.limit(ctx)
	} else if w.set {
		waiting, cancel = context.WithTimeout(ctx, w.limit)
	}
	defer cancel()

	var narrator sync.WaitGroup
	narrating, hush := context.WithCancel(waiting)
	if !w.onlyTries() && !a.quiet {
		narrator.Go(func() { a.narrate(narrating, obstacle) })
	}
	err := wait(waiting)
	hush()
	narrator.Wait()

	ranOut := errs.IsAny(err, context.DeadlineExceeded, lock.ErrHeld, queue.ErrEmpty, errBarrierSet)
	if !ranOut || errors.Is(err, client.ErrConnectionLost) {
		return err
	}
	ctx, cancel = context.WithTimeout(ctx, time.Second) // the name is not worth a long delay
	defer cancel()
	return exitf(exitBusy, "gave up waiting for %s", obstacle(ctx))
}

func (a *app) narrate(ctx context.Context, obstacle func(context.Context) string) {
	const first, again = time.Second, 30 * time.Second
	said := ""
	for delay := first; ; delay = again {
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		asking, cancel := a.limit(ctx)
		if now := obstacle(asking); now != said && ctx.Err() == nil {
			said = now
			a.notef("waiting for %s", now)
		}
		cancel()
	}
}
