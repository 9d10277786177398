package election

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/foreign"
	"github.com/zkdocent/docent/internal/revocation"
	"github.com/zkdocent/docent/recipes"
)

var errIDRevoked = errors.New("there is a leader, but a request to revoke its lock has overwritten its id")

// Leader returns the leader's id, or fails with [ErrNoLeader]. It sees every change
// that finished before the call, but a leader that has crashed is named until its
// session expires. If a revocation has overwritten the id, Leader fails with another
// error.
func (e *Election) Leader(ctx context.Context) (string, error) {
	if err := e.client.CatchUp(ctx, e.path); err != nil {
		return "", err
	}
	for {
		first, err := e.findLeader(ctx)
		if err != nil {
			return "", err
		}
		id, _, err := e.client.Get(ctx, first)
		if revocation.Is(id) {
			return "", e.fail("find the leader of", errIDRevoked)
		}
		if !errors.Is(err, client.ErrNoNode) { // else it has resigned since the listing
			return string(id), err
		}
	}
}

// findLeader returns the path of the leader's node.
func (e *Election) findLeader(ctx context.Context) (string, error) {
	names, _, err := e.client.Children(ctx, e.path)
	if err != nil && !errors.Is(err, client.ErrNoNode) {
		return "", err
	}
	return e.firstTicket(ctx, names)
}

// firstTicket is findLeader for a listing.
func (e *Election) firstTicket(ctx context.Context, names []string) (string, error) {
	isTicket := func(name string) bool {
		_, ok := recipes.ParseTicket(name)
		return ok
	}
	if err := foreign.Refuse(ctx, e.client, e.path, names, isTicket); err != nil {
		return "", e.fail("find the leader of", err)
	}
	var first recipes.Ticket
	for _, name := range names {
		switch t, ok := recipes.ParseTicket(name); {
		case !ok:
		case t.Kind != e.rule.Takes && !slices.Contains(e.rule.Exclusive, t.Kind):
			return "", e.fail("find the leader of", fmt.Errorf("%w: found %q", ErrIncompatible, name))
		case first.Name == "" || t.Number < first.Number:
			first = t
		}
	}
	if first.Name == "" {
		return "", e.fail("find the leader of", ErrNoLeader)
	}
	return path.Join(e.path, first.Name), nil
}

// A Candidate leads, or stands in line to.
type Candidate struct {
	ID    string // another process chose it, so escape it before you print it
	Token int64  // that its term has, or will have
}

// Candidates returns the leader and then its successors, in order. An id that a
// revocation has overwritten is empty.
func (e *Election) Candidates(ctx context.Context) ([]Candidate, error) {
	contenders, err := e.line.Contenders(ctx)
	if err != nil {
		return nil, err
	}
	candidates := make([]Candidate, len(contenders))
	for i, c := range contenders {
		candidates[i] = Candidate{Token: c.Token}
		if !c.Revoked {
			candidates[i].ID = string(c.Data)
		}
	}
	return candidates, nil
}
