package again

import (
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
)

// ErrStopped is documented in package recipes.
var ErrStopped = errors.New("the background work was stopped by a call of Close")

// AwaitConnection lets a caller who waits for background work, which lasts as
// long as life, fail as any call would: by the retry policy, and with the reason
// why no server is in reach.
func AwaitConnection(ctx, life context.Context, c *client.Client) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(life, cancel)
	defer stop()
	_, err := c.Session(ctx)
	if life.Err() != nil {
		return WhyStopped(c)
	}
	return err
}

// WhyStopped says what has ended background work.
func WhyStopped(c *client.Client) error {
	if chans.Closed(c.Done()) {
		return client.ErrClosed
	}
	return ErrStopped
}
