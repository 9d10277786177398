package client

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/wire"
)

// CreateNode creates an ephemeral node, with containers for parents. It gets to
// the bottom of a lost reply, so an error means that the node is not there, or
// will be deleted. If the path is taken, it fails with [ErrNodeExists].
func (s *Session) CreateNode(ctx context.Context, path string, data []byte) (*Node, error) {
	created := s.own(ctx, path, data, WithMode(Ephemeral), WithContainerParents())
	return created.node, opError("create", path, created.err)
}

// CreateTicket is CreateNode for a sequential node, named as Curator names them:
// "_c_<UUID>-<marker><number>". The lease is kept up while it waits its turn.
//
// It also returns the children of dir as they were just after the creation, as a
// rule for no extra round trip; or nil, if it does not know them.
func (s *Session) CreateTicket(ctx context.Context, dir, marker string, data []byte) (*Node, []string, error) {
	if err := ValidatePath(dir); err != nil {
		return nil, nil, opError("create a ticket in", dir, err)
	}
	created := s.own(ctx, child(dir, "_c_"+uuid.NewString()+"-"+marker), data, WithMode(EphemeralSequential), WithContainerParents())
	return created.node, created.siblings, opError("create a ticket in", dir, created.err)
}

// A creation makes one owned node.
type creation struct {
	session *Session
	request wire.Request
	parents *Mode
	doubts  int // creates that were sent and are not accounted for

	node     *Node
	siblings []string
	err      error
}

// own runs the creation apart from its caller, who can then leave at any moment
// while a request in flight is still followed to its end.
func (s *Session) own(ctx context.Context, path string, data []byte, opts ...CreateOption) *creation {
	req, parents, err := s.client.createRequest(path, bytes.Clone(data), opts)
	if err != nil {
		return &creation{err: err}
	}
	finished := make(chan *creation)
	started := s.spawn(func() {
		cr := &creation{session: s, request: req, parents: parents}
		cr.run(ctx)
		select {
		case finished <- cr:
		case <-ctx.Done():
			if cr.node != nil {
				cr.node.Abandon()
			}
		}
	})
	if started {
		select {
		case cr := <-finished:
			return cr
		case <-ctx.Done():
		}
	}
	return &creation{err: s.interruption(ctx)}
}

func (cr *creation) sequential() bool { return Mode(cr.request.Mode).sequential() }

func (cr *creation) run(ctx context.Context) {
	s := cr.session
	if cr.node, cr.err = s.reserve(ctx, cr.request.Path, cr.sequential()); cr.err != nil {
		return
	}
	if cr.err = s.retry(ctx, cr.attempt); cr.err != nil {
		s.forget(cr.node)
		cr.node = nil
	}
	if cr.doubts > 0 {
		s.suspect(stray{cr.request.Path, cr.sequential()}, cr.doubts)
	}
}

func (cr *creation) attempt(l *link) error {
	s := cr.session
	if cr.doubts > 0 {
		if found, err := cr.adopt(l.conn); found || err != nil {
			return err
		}
	}

	var list []wire.Request
	if cr.sequential() {
		list = append(list, cr.listRequest())
	}
	reply, listing, err := s.client.createWithParents(s.life, l.conn, cr.request, cr.parents, list...)
	if errors.Is(err, ErrOutcomeUnknown) {
		cr.doubts++
	}
	if err != nil {
		return repeatable(err)
	}
	s.settle(cr.node, reply.Path, reply.Zxid)
	if cr.sequential() {
		listed, _ := listing[0].Wait(s.life) // without it, the caller lists again
		cr.siblings = listed.Children
	}
	return nil
}

func (cr *creation) listRequest() wire.Request {
	dir, _ := split(cr.request.Path)
	return wire.Request{Op: wire.Children, Path: dir}
}

// adopt looks for the node of a create whose reply was lost.
func (cr *creation) adopt(conn *wire.Conn) (found bool, err error) {
	s, path := cr.session, cr.request.Path
	var siblings []string
	if cr.sequential() {
		listed, err := conn.Send(cr.listRequest()).Wait(s.life)
		dir, prefix := split(path)
		siblings = listed.Children
		i := slices.IndexFunc(siblings, func(name string) bool { return strings.HasPrefix(name, prefix) })
		if i < 0 {
			return false, errs.Ignore(err, ErrNoNode)
		}
		path = child(dir, siblings[i])
	}
	reply, err := conn.Send(wire.Request{Op: wire.Exists, Path: path}).Wait(s.life)
	if err != nil || reply.Stat.EphemeralOwner != s.id {
		return false, errs.Ignore(err, ErrNoNode)
	}
	s.settle(cr.node, path, reply.Stat.Czxid)
	cr.siblings = siblings
	cr.doubts--
	return true, nil
}
