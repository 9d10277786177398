package recipes

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/revocation"
	"github.com/zkdocent/docent/retry"
)

// Revoke asks the owner of a ticket, named by its [Contender.Path], to let go.
// It does not wait, and the owner may refuse. If there is no such ticket, the
// error matches [client.ErrNoNode].
func Revoke(ctx context.Context, c *client.Client, ticket string) error {
	// The request replaces the data, which for a latch is the leader's ID.
	if t, ok := ParseTicket(path.Base(ticket)); !ok || t.Kind == KindLatch {
		return &client.Error{Op: "revoke", Path: ticket, Err: fmt.Errorf("%w: it is not a lock's ticket", client.ErrBadArguments)}
	}
	var doubt error // asking twice is harmless, so a lost reply only means asking again
	for {
		_, err := c.Set(ctx, ticket, []byte(revocation.Request), client.AnyVersion)
		switch {
		case errors.Is(err, client.ErrOutcomeUnknown):
			doubt = err
		case err == nil, doubt != nil && errors.Is(err, client.ErrNoNode):
			return nil
		default:
			return &client.Error{Op: "revoke", Path: ticket, Err: errors.Join(errors.Unwrap(err), doubt)}
		}
	}
}

// Revoked returns a channel that is closed when someone asks the holder to let
// go, also if they did so before this call. The hold goes on until it is
// released. The channel stays open when the hold ends, so select on
// [Hold.Context] too.
//
// The first call starts a watch, which lasts as long as the hold.
func (h *Hold) Revoked() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.revoked == nil {
		h.revoked = make(chan struct{})
		go h.awaitRevocation()
	}
	return h.revoked
}

// awaitRevocation gives up on an error, since a node that cannot be read is lost.
func (h *Hold) awaitRevocation() {
	err := Until(retry.WithoutLimits(h.ctx), func(ctx context.Context) (watches []*client.Watch, _ error) {
		for _, s := range h.shares {
			data, _, watch, err := s.node.Session().GetW(ctx, s.node.Path())
			if err != nil {
				return watches, err
			}
			if watches = append(watches, watch); revocation.Is(data) {
				return watches, errRevoked
			}
		}
		return watches, nil
	})
	if errors.Is(err, errRevoked) {
		close(h.revoked)
	}
}

var errRevoked = errors.New("revoked")
