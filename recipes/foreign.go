package recipes

import (
	"context"
	"errors"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/sequence"
)

// RefuseForeign fails with [ErrIncompatible] if one of names is an ephemeral sequential
// node. Give it the children of dir that your protocol does not know. Such a node is
// another protocol's contender, and neither would exclude the other.
//
// It sends no request unless a name ends in ten digits.
func RefuseForeign(ctx context.Context, c *client.Client, dir string, names []string) error {
	foreign, err := oldestForeign(ctx, c, dir, names)
	if foreign.Name != "" {
		return incompatible(foreign.Name)
	}
	return err
}

// oldestForeign returns a ticket of no kind, which is zero if there is none.
func oldestForeign(ctx context.Context, c *client.Client, dir string, names []string) (Ticket, error) {
	var numbered []Ticket
	for _, name := range names {
		if number, ok := sequence.Number(name); ok {
			numbered = append(numbered, Ticket{Name: name, Number: number})
		}
	}
	if len(numbered) == 0 {
		return Ticket{}, nil
	}
	_, parent, err := c.Exists(ctx, dir)
	if err != nil {
		return Ticket{}, err
	}
	next := sequence.Next(parent.ChildVersion, parent.NumChildren)
	numbered = slices.DeleteFunc(numbered, func(t Ticket) bool { return t.Number >= next }) // the server has not given these
	slices.SortFunc(numbered, Ticket.compare)
	nodes, err := c.GetMany(ctx, pathsOf(dir, numbered)...)
	for i, node := range nodes {
		if node.Stat.EphemeralOwner != 0 || errors.Is(node.Err, client.ErrNoAuth) { // which may hide one
			return numbered[i], nil
		}
	}
	return Ticket{}, err
}
