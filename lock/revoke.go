package lock

import (
	"context"
	"errors"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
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
		if err := RevokeContender(ctx, c, holder.Path); err == nil {
			holder.Revoked = true
			asked = append(asked, holder)
		} else if !errors.Is(err, client.ErrNoNode) { // it has let go since the listing
			return asked, err
		}
	}
	return asked, nil
}

// RevokeContender is [Revoke] for the one contender with this [recipes.Contender.Path].
// If it has left, the error matches [client.ErrNoNode].
func RevokeContender(ctx context.Context, c *client.Client, ticket string) error {
	return recipes.Revoke(ctx, c, ticket)
}
