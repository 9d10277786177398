package recipes

import (
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/revocation"
	"github.com/zkdocent/docent/retry"
)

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
