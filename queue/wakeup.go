package queue

import (
	"context"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
)

// A wakeUp is what could free an item, when none is.
type wakeUp struct {
	itemsWatch, claimsWatch *client.Watch
	alarm                   time.Time
	room                    <-chan struct{} // for items that have had an attempt
}

func (w *wakeUp) wakeAt(t time.Time) {
	if w.alarm.IsZero() || t.Before(w.alarm) {
		w.alarm = t
	}
}

func (w *wakeUp) stopWatches() {
	w.itemsWatch.Stop()
	w.claimsWatch.Stop()
}

func (w *wakeUp) await(ctx context.Context) error {
	var alarm <-chan time.Time
	if !w.alarm.IsZero() {
		alarm = time.After(time.Until(w.alarm))
	}
	select {
	case <-fired(w.itemsWatch):
	case <-fired(w.claimsWatch):
	case <-alarm:
	case <-w.room:
	case <-ctx.Done():
	}
	return errs.FromContext(ctx)
}

func fired(w *client.Watch) <-chan struct{} {
	if w == nil {
		return nil
	}
	return w.Done()
}
