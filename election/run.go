package election

import (
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
)

// Run campaigns, and calls lead for each term. That function's context ends with
// ctx or when the term is lost. Run waits for it to return before it resigns or
// campaigns again, and resigns on a panic too.
//
// If the term was lost before lead returned, Run campaigns again whatever lead
// returned. It waits out any outage, under any retry policy. It returns:
//
//   - lead's result, if lead returned while its term lasted. That is wrapped in a
//     [*LostError] if resigning shows that the term had just ended.
//   - ctx's error, joined with any other that lead returned, once ctx has ended.
//   - an error that waiting cannot cure, such as [client.ErrNoAuth],
//     [client.ErrInvalidPath], [client.ErrClosed] or [ErrIncompatible].
func (e *Election) Run(ctx context.Context, lead func(context.Context) error) error {
	for {
		term, err := e.noteTerm(e.patientLine.Acquire(ctx))
		if err != nil {
			return err
		}
		deposed := true // This stays true if the term ends before lead can start.
		err = term.Run(ctx, func(ctx context.Context) error {
			err := lead(ctx)
			deposed = errors.Is(term.Err(), ErrLost)
			return err
		})
		ended := errs.FromContext(ctx)
		switch {
		case ended != nil && errors.Is(err, ctx.Err()):
			return err
		case ended != nil:
			return errors.Join(e.fail("lead", ended), err)
		case !deposed:
			return err
		case !errors.Is(err, client.ErrClosed):
			e.client.Logger().Warn("leadership lost; campaigning again", "path", e.path, "error", err)
		}
	}
}
