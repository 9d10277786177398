package line

import (
	"context"
	"errors"
	"path"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/errs"
)

// Contenders returns who holds and who waits, in ticket order. It sees every change that finished
// before the call.
func (l *Line) Contenders(ctx context.Context) ([]znodes.Contender, error) {
	if err := l.client.CatchUp(ctx, l.path); err != nil {
		return nil, err
	}
	tickets, err := l.list(ctx)
	if err != nil {
		return nil, &client.Error{Op: "list contenders of", Path: l.path, Err: err}
	}
	nodes, err := l.client.GetMany(ctx, znodes.PathsOf(l.path, tickets)...)
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		if node.Err != nil && !errors.Is(node.Err, client.ErrNoNode) { // A missing one has left since the listing.
			return nil, node.Err
		}
	}
	return l.rule.Contenders(nodes), nil
}

// Front returns the first of the Contenders, or nil, and does not read the others.
func (l *Line) Front(ctx context.Context) (*znodes.Contender, error) {
	if err := l.client.CatchUp(ctx, l.path); err != nil {
		return nil, err
	}
	for {
		tickets, err := l.list(ctx)
		if len(tickets) == 0 {
			return nil, err
		}
		node := client.Entry{Path: path.Join(l.path, tickets[0].Name)}
		node.Data, node.Stat, node.Err = l.client.Get(ctx, node.Path)
		if !errors.Is(node.Err, client.ErrNoNode) { // Otherwise it has left since the listing.
			return describeFront(tickets[0], node)
		}
	}
}

// WatchFront is Front, with a watch that fires when the answer may have changed. Contenders that
// come and go further back do not fire it.
func (l *Line) WatchFront(ctx context.Context) (*znodes.Contender, *client.Watch, error) {
	if err := l.client.CatchUp(ctx, l.path); err != nil {
		return nil, nil, err
	}
	for {
		tickets, watch, err := l.listAndWatchIfEmpty(ctx)
		if len(tickets) == 0 {
			return nil, watch, err
		}
		node := client.Entry{Path: path.Join(l.path, tickets[0].Name)}
		node.Data, node.Stat, watch, node.Err = l.client.GetW(ctx, node.Path)
		if !errors.Is(node.Err, client.ErrNoNode) { // Otherwise it has left since the listing.
			front, err := describeFront(tickets[0], node)
			return front, watch, err
		}
	}
}

func describeFront(t znodes.Ticket, node client.Entry) (*znodes.Contender, error) {
	if node.Err != nil {
		return nil, node.Err
	}
	front := znodes.Describe(t.Kind, node)
	front.Holds = true
	return &front, nil
}

// listAndWatchIfEmpty returns the tickets or, if there are none, a watch for the first to come.
func (l *Line) listAndWatchIfEmpty(ctx context.Context) ([]znodes.Ticket, *client.Watch, error) {
	tickets, err := l.list(ctx)
	if err != nil || len(tickets) > 0 {
		return tickets, nil, err
	}
	names, _, watch, err := calls.WatchChildren(ctx, l.client, l.path)
	if err == nil {
		tickets, err = l.ticketsAmong(ctx, names)
	}
	if err != nil || len(tickets) > 0 {
		watch.Stop()
		return tickets, nil, err
	}
	return nil, watch, nil
}

// list returns the tickets in order. It fails if another recipe is using the path.
func (l *Line) list(ctx context.Context) ([]znodes.Ticket, error) {
	names, _, err := l.client.Children(ctx, l.path)
	if err != nil {
		return nil, errs.Ignore(err, client.ErrNoNode)
	}
	return l.ticketsAmong(ctx, names)
}

func (l *Line) ticketsAmong(ctx context.Context, names []string) ([]znodes.Ticket, error) {
	listing := l.rule.Read(names)
	if len(listing.Strangers) > 0 {
		return nil, znodes.Incompatible(listing.Strangers[0].Name)
	}
	if err := RefuseForeign(ctx, l.client, l.path, listing.Others); err != nil {
		return nil, err
	}
	return listing.Tickets, nil
}
