package recipes

import (
	"context"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
)

// awaitConnection lets a caller who waits for background work, which lasts as
// long as life, fail as any call would: by the retry policy, and with the reason
// why no server is in reach.
func awaitConnection(ctx, life context.Context, c *client.Client) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(life, cancel)()
	_, err := c.Session(ctx)
	if life.Err() != nil {
		return whyStopped(c)
	}
	return err
}

// whyStopped says what has ended background work.
func whyStopped(c *client.Client) error {
	if chans.Closed(c.Done()) {
		return client.ErrClosed
	}
	return ErrStopped
}
