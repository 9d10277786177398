package lock

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/znodes"
)

// Revoke asks everyone who holds the mutex, read-write lock or semaphore at dir
// to let go, and returns those whom it has asked, also beside an error. It does
// not wait, and forces no one: a holder learns of it from [recipes.Hold.Revoked], or in
// Curator from makeRevocable, and decides for itself.
func Revoke(ctx context.Context, c *client.Client, dir string) (asked []Contender, _ error) {
	contenders, err := Contenders(ctx, c, dir)
	if err != nil {
		return nil, &client.Error{Op: "revoke", Path: dir, Err: err}
	}
	for _, holder := range slices.DeleteFunc(contenders, func(c Contender) bool { return !c.Holds }) {
		err := RevokeContender(ctx, c, holder.Path)
		if errors.Is(err, client.ErrNoNode) { // It has let go since the listing.
			continue
		}
		if err != nil {
			return asked, err
		}
		holder.Revoked = true
		asked = append(asked, holder)
	}
	return asked, nil
}

// RevokeContender is [Revoke] for the one contender with this [recipes.Contender.Path].
// If it has left, the error matches [client.ErrNoNode].
//
// A ticket of Docent's is written again with the data that it has, so it still says who
// holds. Any other is overwritten with "__REVOKE__", which is all that Curator heeds.
func RevokeContender(ctx context.Context, c *client.Client, ticket string) error {
	if err := revoke(ctx, c, ticket); err != nil {
		return &client.Error{Op: "revoke", Path: ticket, Err: err}
	}
	return nil
}

func revoke(ctx context.Context, c *client.Client, ticket string) error {
	// Any write to a latch's ticket strands the Curator candidate that waits behind it.
	if t, ok := znodes.ParseTicket(path.Base(ticket)); !ok || t.Kind == znodes.KindLatch {
		return fmt.Errorf("%w: it is not a lock's ticket", client.ErrBadArguments)
	}
	data, err := revocationFor(ctx, c, ticket)
	if err != nil {
		return err
	}
	resent, err := again.Redo(ctx, func() error {
		_, err := c.Set(ctx, ticket, data, client.AnyVersion)
		return errors.Unwrap(err)
	})
	switch {
	case err == nil, !resent:
		return err
	case errors.Is(err, client.ErrNoNode): // The holder may have heeded the first request.
		return nil
	default:
		return fmt.Errorf("%w: %w", client.ErrOutcomeUnknown, err)
	}
}

// revocationFor returns the data to write to a ticket.
func revocationFor(ctx context.Context, c *client.Client, ticket string) ([]byte, error) {
	if !calls.IsOwnTicket(path.Base(ticket)) {
		return []byte(znodes.Revocation), nil
	}
	data, _, err := c.Get(ctx, ticket)
	if errors.Is(err, client.ErrNoNode) { // A server that lags may not have heard of the ticket yet.
		if err = c.CatchUp(ctx, ticket); err == nil {
			data, _, err = c.Get(ctx, ticket)
		}
	}
	if errors.Is(err, client.ErrNoAuth) {
		return []byte(znodes.Revocation), nil
	}
	return data, errors.Unwrap(err)
}
