package election

import (
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/retry"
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
	if err := client.ValidatePath(e.path); err != nil { // with no wait for a connection
		return e.fail("campaign in", err)
	}
	for {
		term, err := e.campaignThroughOutages(ctx)
		if err != nil {
			return err
		}
		deposed := true // also if the term ends before lead can start
		err = term.Run(ctx, func(ctx context.Context) error {
			err := lead(ctx)
			deposed = errors.Is(term.Err(), ErrLost)
			return err
		})
		switch ended := errs.FromContext(ctx); {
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

// campaignThroughOutages lifts the retry limit for the wait for a connection
// alone, because a term's context inherits the values of the campaign's.
func (e *Election) campaignThroughOutages(ctx context.Context) (term *Hold, err error) {
	err = recipes.Repeat(ctx, e.client, passing, func() error {
		if _, err := e.client.Session(retry.WithoutLimits(ctx)); err != nil {
			return e.fail("campaign in", err)
		}
		term, err = e.Campaign(ctx)
		return err
	})
	return term, err
}

// passing reports whether err comes from an outage.
func passing(err error) bool {
	return errs.IsAny(err, client.ErrConnectionLost, client.ErrThrottled, ErrLost)
}
