package again

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
)

// A Tracker keeps up with a state. It calls Read, passes the result to Report, and reads again when
// the watch that Read has returned fires. After an error it also does so at the pace of the retry policy.
type Tracker[T any] struct {
	Client *client.Client
	// Read should use the patient view of the client.
	Read func(context.Context) (T, *client.Watch, error)
	// Report also gets [client.ErrConnectionLost] while Read waits for a connection. Its calls never overlap.
	Report func(T, error)
	// Wake asks for another read. It may be nil.
	Wake <-chan struct{}
}

// Run returns when ctx ends, when the client is closed, or when a path is invalid.
func (t Tracker[T]) Run(ctx context.Context) error {
	failures := 0
	for {
		// An outage at any other time fires the watch, and so starts a read.
		stop := t.reportOutages(ctx)
		value, watch, err := t.Read(ctx)
		stop()
		if end := t.reasonToEnd(ctx, err); end != nil {
			watch.Stop()
			return end
		}
		t.Report(value, err)

		var retry <-chan time.Time
		if err == nil {
			failures = 0
		} else {
			retry = time.After(calls.RetryPolicy(t.Client).Delay(failures))
			failures++
		}
		t.awaitChange(ctx, watch, retry)
	}
}

func (t Tracker[T]) reasonToEnd(ctx context.Context, readErr error) error {
	switch {
	case chans.Closed(t.Client.Done()):
		return client.ErrClosed
	case ctx.Err() != nil:
		return errs.FromContext(ctx)
	case errors.Is(readErr, client.ErrInvalidPath):
		return readErr
	default:
		return nil
	}
}

func (t Tracker[T]) awaitChange(ctx context.Context, watch *client.Watch, retry <-chan time.Time) {
	defer watch.Stop()
	var fired <-chan struct{}
	if watch != nil {
		fired = watch.Done()
	}
	select {
	case <-fired:
	case <-retry:
	case <-t.Wake:
	case <-ctx.Done():
	case <-t.Client.Done():
	}
}

// reportOutages reports nothing once stop has returned, so no outage is reported after
// the result of the read that outlasted it.
func (t Tracker[T]) reportOutages(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	states := t.Client.Observe(ctx)
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for state := range states {
			if state != client.Connected && state != client.Closed {
				var unknown T
				t.Report(unknown, client.ErrConnectionLost)
			}
		}
	})
	return func() {
		cancel()
		reporting.Wait()
	}
}
