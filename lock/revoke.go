package lock

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/revocation"
	"github.com/zkdocent/docent/recipes"
)

// Revoke asks everyone who holds the mutex, read-write lock or semaphore at dir
// to let go, and returns those whom it has asked, also beside an error. It does
// not wait, and forces no one: a holder learns of it from [Hold.Revoked], or in
// Curator from makeRevocable, and decides for itself.
func Revoke(ctx context.Context, c *client.Client, dir string) (asked []Contender, _ error) {
	contenders, err := Contenders(ctx, c, dir)
	if err != nil {
		return nil, &client.Error{Op: "revoke", Path: dir, Err: err}
	}
	for _, holder := range slices.DeleteFunc(contenders, func(c Contender) bool { return !c.Holds }) {
		if err := RevokeContender(ctx, c, holder.Path); err == nil {
			holder.Revoked = true
			asked = append(asked, holder)
		} else if !errors.Is(err, client.ErrNoNode) { // it has let go since the listing
			return asked, err
		}
	}
	return asked, nil
}

// RevokeContender is [Revoke] for the one contender with this [Contender.Path].
// If it has left, the error matches [client.ErrNoNode].
func RevokeContender(ctx context.Context, c *client.Client, ticket string) error {
	// The request replaces the data, which for a latch is the leader's ID.
	if t, ok := recipes.ParseTicket(path.Base(ticket)); !ok || t.Kind == recipes.KindLatch {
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
