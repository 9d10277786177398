package schedule

import (
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
)

// A replica is one call of Run.
type replica struct {
	*Schedule
	job     func(context.Context, Run) error
	running context.Context // Run's own, which a loss of the hold does not end
}

// run stands in line and leads, term after term.
func (r *replica) run(ctx context.Context) error {
	for {
		hold, err := r.line.Acquire(ctx)
		if err != nil {
			return err
		}
		l := &leader{replica: r, hold: hold, store: newStore(r.client.Patient(), r.path)}
		err = hold.Run(ctx, l.lead)
		switch ended := errs.FromContext(ctx); {
		case ended != nil && errors.Is(err, ctx.Err()):
			return r.fail(err)
		case ended != nil:
			return r.fail(errors.Join(ended, err))
		case errors.Is(err, client.ErrClosed), !errs.IsAny(err, ErrLost, recipes.ErrReleased):
			return r.fail(err)
		default:
			r.warn("no longer the leader of a schedule; standing in line again", "error", hold.Err())
		}
	}
}
