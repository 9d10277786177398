package barrier

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/recipes"
)

// A curatorMember follows Curator's DistributedDoubleBarrier. Each member has a
// node named by a UUID, and whoever counts n of them creates "ready".
type curatorMember struct {
	site
	name    string
	node    *client.Node
	arrival int64   // the czxid of its first node
	opening int64   // the czxid of "ready"
	round   *roster // the children once it had opened
}

func newCuratorMember(s site) member { return &curatorMember{site: s, name: uuid.NewString()} }

func (m *curatorMember) ownNode() *client.Node { return m.node }

func (m *curatorMember) enter(ctx context.Context, session *client.Session) (waited bool, err error) {
	if err := m.join(ctx, session); err != nil {
		return false, err
	}
	if err = recipes.Until(ctx, m.check); err == nil {
		m.round, err = m.list(ctx)
	}
	if err != nil {
		_ = m.node.Release() // This waits for the deletion, so that the next member does not count the node.
	}
	return true, err
}

// join keeps one name through all sessions, so that nobody counts it twice.
func (m *curatorMember) join(ctx context.Context, session *client.Session) (err error) {
	m.node, err = session.CreateNode(ctx, m.child(m.name), nil)
	if errors.Is(err, client.ErrNodeExists) { // The node is from a session that the client has given up.
		if err = m.remove(ctx, m.name, client.AnyVersion); err == nil {
			m.node, err = session.CreateNode(ctx, m.child(m.name), nil)
		}
	}
	if err == nil && m.arrival == 0 {
		m.arrival = m.node.Czxid()
	}
	return err
}

// check returns no watches once the round has opened.
func (m *curatorMember) check(ctx context.Context) (watches []*client.Watch, err error) {
	session := m.node.Session().Patient()
	open, stat, ready, err := session.ExistsW(ctx, m.child(readyName))
	if err != nil || open {
		ready.Stop()
		m.opening = stat.Czxid
		if open && m.opening < m.arrival {
			err = fmt.Errorf("%w: %q is from a round that opened without this member", ErrIncompatible, readyName)
		}
		return nil, err
	}
	own, err := calls.WatchNodes(ctx, session, m.node.Path())
	watches = append(own, ready)
	if err != nil {
		return watches, err
	}
	r, err := m.list(ctx)
	if err != nil {
		return watches, err
	}
	if !r.has(m.name) {
		return watches, client.ErrNodeDeleted
	}
	var present []client.Op
	for _, name := range r.names {
		if isCuratorMember(name) {
			present = append(present, client.CheckOp(m.child(name), client.AnyVersion))
		} else if name != readyName {
			return watches, fmt.Errorf("%w: Curator would count %q as a member", ErrIncompatible, name)
		}
	}
	if len(present) < m.count {
		return watches, nil
	}
	// If one of them goes first and so foils the opening, count again.
	members, err := calls.WatchNodes(ctx, session, m.paths(r.names)...)
	watches = append(watches, members...)
	if err != nil {
		return watches, err
	}
	return watches, m.commit(ctx, append(present, client.CreateOp(m.child(readyName), nil)))
}

// leave keeps the lowest node until last, because Curator's members take its
// deletion to mean that everyone is done.
func (m *curatorMember) leave(ctx context.Context) error {
	defer m.node.Abandon()
	err := m.awaitDepartures(ctx, func(r *roster) string {
		members := slices.DeleteFunc(slices.Clone(r.names), func(name string) bool { return !isCuratorMember(name) || !m.round.has(name) })
		switch {
		case len(members) == 0:
			return ""
		case len(members) > 1 && members[0] == m.name:
			return members[len(members)-1]
		}
		m.node.Abandon()
		return members[0]
	})
	if err != nil {
		return err
	}
	if open, stat, err := m.client.Exists(ctx, m.child(readyName)); !open || stat.Czxid != m.opening {
		return err
	}
	return m.remove(ctx, readyName, client.AnyVersion)
}
