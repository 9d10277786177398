package again

import (
	"context"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/wire"
	"github.com/zkdocent/docent/retry"
)

// Until calls check until that returns no watches and no error. It is documented as recipes.Until.
func Until(ctx context.Context, check func(context.Context) ([]*client.Watch, error)) error {
	waiting := false
	outages := 0
	for {
		watches, err := check(ctx)
		if err == nil && len(watches) == 0 {
			return nil
		}
		if err == nil {
			waiting = true
			outages = 0
			err = awaitAny(ctx, watches)
		} else if waiting && wire.Outage.Covers(err) && ctx.Err() == nil {
			// A call that is not patient has given up, but a waiter carries on.
			chans.Sleep(ctx, retry.Policy{}.Delay(outages)) // If ctx ends, the next check reports it.
			outages++
			err = nil
		}
		calls.StopAll(watches...)
		if err != nil {
			return err
		}
	}
}

// Now returns a watch that has fired. A check returns it to be called again at once.
func Now() *client.Watch { return (*client.Watch)(wire.DeletedWatch()) }

func awaitAny(ctx context.Context, watches []*client.Watch) error {
	fired, fire := context.WithCancel(ctx)
	defer fire()
	for _, w := range watches {
		if w == nil { // A read of a node that has just gone leaves no watch.
			return errs.FromContext(ctx)
		}
		w.AfterFunc(fire)
	}
	<-fired.Done()
	return errs.FromContext(ctx)
}
