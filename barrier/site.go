package barrier

import (
	"context"
	"path"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/share"
	"github.com/zkdocent/docent/recipes"
)

// A site is where the members of a double barrier meet.
type site struct {
	client *client.Client // patient, since only a member that has joined uses it
	path   string
	count  int
}

func (s site) child(name string) string { return path.Join(s.path, name) }

// list takes a path that has been reaped for an empty one. Members on one client that ask at the same
// time share a listing.
func (s site) list(ctx context.Context) (*roster, error) {
	return share.Read(ctx, calls.Shared(s.client), s.path, func() (*roster, error) {
		names, _, err := s.client.Children(ctx, s.path)
		return newRoster(names), errs.Ignore(err, client.ErrNoNode)
	})
}

func (s site) remove(ctx context.Context, name string, version int32) error {
	return calls.Remove(ctx, s.client, s.child(name), version)
}

// commit applies ops, unless someone else has made them out of date. They must be out
// of date once they have been applied.
func (s site) commit(ctx context.Context, ops []client.Op) error {
	_, err := recipes.Resend(ctx, func() error {
		_, err := s.client.Multi(ctx, ops...)
		return err
	})
	return errs.Ignore(err, client.ErrNoNode, client.ErrNodeExists, client.ErrBadVersion)
}

// awaitDepartures watches the child that next picks from a listing, again and
// again, until it picks none.
func (s site) awaitDepartures(ctx context.Context, next func(*roster) string) error {
	return recipes.Until(ctx, func(ctx context.Context) ([]*client.Watch, error) {
		r, err := s.list(ctx)
		if err != nil {
			return nil, err
		}
		if name := next(r); name != "" {
			return calls.WatchNodes(ctx, s.client, s.child(name))
		}
		return nil, nil
	})
}

func (s site) paths(names []string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = s.child(name)
	}
	return paths
}
