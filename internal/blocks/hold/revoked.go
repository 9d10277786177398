package hold

import (
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/blocks/znodes"
)

var errRevoked = errors.New("revoked")

// awaitRevocation reports whether one of the nodes was revoked before ctx ended. It gives
// up on an error, since a node that cannot be read is lost.
func awaitRevocation(ctx context.Context, shares []Share) bool {
	err := again.Until(ctx, func(ctx context.Context) (watches []*client.Watch, _ error) {
		for _, s := range shares {
			data, stat, watch, err := s.node.Session().Patient().GetW(ctx, s.node.Path())
			watches = append(watches, watch)
			if err != nil {
				return watches, err
			}
			if znodes.IsRevoked(client.Entry{Path: s.node.Path(), Data: data, Stat: stat}) {
				return watches, errRevoked
			}
		}
		return watches, nil
	})
	return errors.Is(err, errRevoked)
}
