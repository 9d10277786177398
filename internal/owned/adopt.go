package owned

import (
	"path"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/share"
	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/internal/wire"
)

// adopt looks for the node of a create whose reply was lost, and confirms n if the session owns
// that. One look settles it, because package wire keeps the create from landing afterwards.
func (n *Node) adopt(conn *wire.Conn) (found bool, err error) {
	at := n.path
	if n.naming == ticket {
		at, err = n.registry.findTicket(conn, n.path)
		if at == "" {
			return false, err
		}
	}
	reply, err := conn.Send(wire.Request{Op: wire.Exists, Path: at}).Wait(n.Session().Context())
	if err != nil || reply.Stat.EphemeralOwner != n.Session().ID() {
		return false, errs.Ignore(err, wire.ErrNoNode)
	}
	n.registry.confirm(n, at, reply.Stat.Czxid)
	return true, nil
}

// A ticketSearch is a listing of one line on one connection. A lost connection can leave thousands
// of creates in doubt, so those of one line share it.
type ticketSearch struct {
	conn *wire.Conn
	dir  string
}

// findTicket returns the path that the server has given a ticket, or "" if there is none.
func (r *Registry) findTicket(conn *wire.Conn, unnumbered string) (string, error) {
	ctx, dir := r.session.Context(), syntax.Parent(unnumbered)
	namesByID, err := share.Read(ctx, r.background.Shared(), ticketSearch{conn, dir}, func() (map[string]string, error) {
		listing, err := conn.Send(wire.Request{Op: wire.Children, Path: dir}).Wait(ctx)
		namesByID := make(map[string]string, len(listing.Children))
		for _, name := range listing.Children {
			namesByID[ticketID(name)] = name
		}
		return namesByID, errs.Ignore(err, wire.ErrNoNode)
	})
	name, found := namesByID[ticketID(path.Base(unnumbered))]
	if !found {
		return "", err
	}
	return syntax.Child(dir, name), nil
}

// deleteIfCreated ends a reserved node whose create is in doubt, and for which nobody waits. As a
// ticket it would block its line, so the search goes on for as long as the session lasts.
func (n *Node) deleteIfCreated() {
	r := n.registry
	started := r.session.Go(func() {
		if n.adoptPatiently() {
			n.Abandon()
		} else {
			n.apply(removed, nil)
		}
	})
	if !started { // The server deletes the node with the session.
		n.apply(removed, nil)
	}
}

// adoptPatiently also outlasts a refusal, since the client may be allowed to read again.
func (n *Node) adoptPatiently() (found bool) {
	r, ctx := n.registry, n.Session().Context()
	for refusals := 0; ; refusals++ {
		err := r.background.Do(ctx, func(l *session.Link) (err error) {
			found, err = n.adopt(l.Conn)
			return err
		})
		if err == nil || r.background.Pause(ctx, refusals) != nil {
			return found
		}
	}
}
