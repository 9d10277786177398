package line

import (
	"context"
	"errors"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/sequence"
)

// RefuseForeign fails with [znodes.ErrIncompatible] if one of names is an ephemeral sequential
// node. Give it the children of dir that a protocol does not know. Such a node is
// another protocol's contender, and neither would exclude the other.
//
// It sends no request unless a name ends in ten digits.
func RefuseForeign(ctx context.Context, c *client.Client, dir string, names []string) error {
	foreign, err := oldestForeign(ctx, c, dir, names)
	if foreign.Name != "" {
		return znodes.Incompatible(foreign.Name)
	}
	return err
}

// oldestForeign returns the oldest ephemeral sequential node among names, with no Kind. It returns the
// zero Ticket if there is none.
func oldestForeign(ctx context.Context, c *client.Client, dir string, names []string) (znodes.Ticket, error) {
	var numbered []znodes.Ticket
	for _, name := range names {
		if number, ok := sequence.Number(name); ok {
			numbered = append(numbered, znodes.Ticket{Name: name, Number: number})
		}
	}
	if len(numbered) == 0 {
		return znodes.Ticket{}, nil
	}
	_, parent, err := c.Exists(ctx, dir)
	if err != nil {
		return znodes.Ticket{}, err
	}
	next := sequence.Next(parent.ChildVersion, parent.NumChildren)
	// A number that the server has not given out yet was chosen by a user, so its node is not sequential.
	numbered = slices.DeleteFunc(numbered, func(t znodes.Ticket) bool { return t.Number >= next })
	slices.SortFunc(numbered, znodes.Ticket.Compare)
	nodes, err := c.GetMany(ctx, znodes.PathsOf(dir, numbered)...)
	for i, node := range nodes {
		if node.Stat.EphemeralOwner != 0 || errors.Is(node.Err, client.ErrNoAuth) { // A node that cannot be read may be ephemeral.
			return numbered[i], nil
		}
	}
	return znodes.Ticket{}, err
}
