package recipes

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/zkdocent/docent/client"
)

// revocation is what Curator's Revoker writes over a ticket's data. Its holders match
// it exactly.
const revocation = "__REVOKE__"

// Revoke asks the owner of a ticket to let go, which it learns from [Hold.Revoked]. If
// the ticket is gone, the error matches [client.ErrNoNode].
func Revoke(ctx context.Context, c *client.Client, ticket string) error {
	// The request replaces the data, which for a latch is the leader's ID.
	if t, ok := ParseTicket(path.Base(ticket)); !ok || t.Kind == KindLatch {
		return &client.Error{Op: "revoke", Path: ticket, Err: fmt.Errorf("%w: it is not a lock's ticket", client.ErrBadArguments)}
	}
	resent, err := Resend(ctx, func() error {
		_, err := c.Set(ctx, ticket, []byte(revocation), client.AnyVersion)
		return errors.Unwrap(err)
	})
	switch {
	case err == nil, resent && errors.Is(err, client.ErrNoNode): // it may have heeded the first request
		return nil
	case resent:
		err = fmt.Errorf("%w: %w", client.ErrOutcomeUnknown, err)
	}
	return &client.Error{Op: "revoke", Path: ticket, Err: err}
}

// awaitRevocation reports whether one of the nodes was revoked before ctx ended. It gives
// up on an error, since a node that cannot be read is lost.
func awaitRevocation(ctx context.Context, shares []share) (revoked bool) {
	_ = Until(ctx, func(ctx context.Context) (watches []*client.Watch, _ error) {
		for _, s := range shares {
			data, _, watch, err := s.node.Session().Patient().GetW(ctx, s.node.Path())
			if watches = append(watches, watch); err != nil {
				return watches, err
			}
			if revoked = string(data) == revocation; revoked {
				return watches, errRevoked
			}
		}
		return watches, nil
	})
	return revoked
}

var errRevoked = errors.New("revoked")
