package barrier

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/retry"
)

// insist repeats a write that is safe to repeat until a server has ruled on it.
// If it must stop before that, the error matches [client.ErrOutcomeUnknown].
func insist(ctx context.Context, c *client.Client, write func(context.Context) error) error {
	unknown := func(err error) bool { return errors.Is(err, client.ErrOutcomeUnknown) }
	calls, doubt := ctx, false
	err := recipes.Repeat(ctx, c, unknown, func() error {
		err := write(calls)
		if unknown(err) {
			calls, doubt = retry.WithoutLimits(ctx), true
		}
		return err
	})
	if doubt && !unknown(err) && errs.IsAny(err, context.Canceled, context.DeadlineExceeded, client.ErrSessionExpired, client.ErrClosed) {
		return fmt.Errorf("%w: %w", client.ErrOutcomeUnknown, err)
	}
	return err
}

func fail(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &client.Error{Op: op, Path: path, Err: err}
}
