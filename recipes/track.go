package recipes

import (
	"context"
	"errors"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
)

// Track keeps up with a state. It calls read, passes the result to report, and calls
// read again when the watch that this has returned fires. After an error it also does so
// at the pace of the retry policy.
//
// Read should use the patient view of the client. While it waits for a connection, Track
// calls report with [client.ErrConnectionLost]. Calls of report never overlap.
//
// Track returns when ctx ends, when the client is closed, or when a path is invalid.
func Track[T any](ctx context.Context, c *client.Client, read func(context.Context) (T, *client.Watch, error), report func(T, error)) error {
	return tracker[T]{client: c, read: read, report: report}.run(ctx)
}

type tracker[T any] struct {
	client *client.Client
	read   func(context.Context) (T, *client.Watch, error)
	report func(T, error)
	wake   <-chan struct{} // asks for another read; may be nil
}

func (f tracker[T]) run(ctx context.Context) error {
	for failures := 0; ; {
		// An outage at any other time fires the watch, and so starts a read.
		stop := f.reportOutages(ctx)
		value, watch, err := f.read(ctx)
		stop()
		switch {
		case chans.Closed(f.client.Done()):
			err = client.ErrClosed
		case ctx.Err() != nil:
			err = errs.FromContext(ctx)
		case !errors.Is(err, client.ErrInvalidPath):
			var again <-chan time.Time
			if f.report(value, err); err == nil {
				failures = 0
			} else {
				again = time.After(f.client.RetryPolicy().Delay(failures))
				failures++
			}
			f.pause(ctx, watch, again)
			continue
		}
		watch.Stop()
		return err
	}
}

func (f tracker[T]) pause(ctx context.Context, watch *client.Watch, again <-chan time.Time) {
	defer watch.Stop()
	var fired <-chan struct{}
	if watch != nil {
		fired = watch.Done()
	}
	select {
	case <-fired:
	case <-again:
	case <-f.wake:
	case <-ctx.Done():
	case <-f.client.Done():
	}
}

// reportOutages reports nothing once stop has returned, so no outage is reported after
// the result of the read that outlasted it.
func (f tracker[T]) reportOutages(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	states, stopped := f.client.Observe(ctx), make(chan struct{})
	go func() {
		defer close(stopped)
		for state := range states {
			if state != client.Connected && state != client.Closed {
				var unknown T
				f.report(unknown, client.ErrConnectionLost)
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}
