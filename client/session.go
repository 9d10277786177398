package client

import (
	"context"
	"log/slog"
	"time"

	"github.com/zkdocent/docent/internal/owned"
	"github.com/zkdocent/docent/internal/session"
)

// A Session is a client's calls pinned to one ZooKeeper session. It survives
// reconnects. Once it has ended, every call fails with [Session.Err], so that
// nothing meant for it can run on the next.
type Session struct {
	operations
	client  *Client
	patient *Session
}

// A sessionOwner is what a client keeps for each session: its nodes, and the handle
// that users get.
type sessionOwner struct {
	*owned.Registry
	handle *Session
}

func (s *shared) newSession(inner *session.Session) session.Owner {
	limited := &Session{operations: operationsOf(inner.Caller()), client: s.root}
	patient := &Session{operations: operationsOf(inner.Caller().Patient()), client: s.root.patient}
	limited.patient, patient.patient = patient, patient
	return sessionOwner{owned.NewRegistry(inner), limited}
}

func sessionOf(inner *session.Session) *Session { return inner.Owner().(sessionOwner).handle }

// ID returns the session's ID, which is the [Stat.EphemeralOwner] of its nodes.
func (s *Session) ID() int64 { return s.caller.Session().ID() }

// Timeout returns the shortest session timeout that a server has granted it.
func (s *Session) Timeout() time.Duration { return s.caller.Session().Lease().Timeout() }

// Done is closed when the session has ended.
func (s *Session) Done() <-chan struct{} { return s.caller.Session().Context().Done() }

// Err is nil while the session lasts. Then it matches [ErrSessionExpired] or
// [ErrClosed].
func (s *Session) Err() error { return s.caller.Session().Err() }

// Patient returns a view of the session whose calls wait through any outage that the
// session outlives. See [Client.Patient].
func (s *Session) Patient() *Session { return s.patient }

// Client returns the session's client, which is the patient view if s is patient.
// It has no name: see [Client.Named].
func (s *Session) Client() *Client { return s.client }

// LogValue shows the session by its ID, in the form that servers log it.
func (s *Session) LogValue() slog.Value { return s.caller.Session().LogValue() }

// CreateNode creates an ephemeral node, with containers for parents. If the reply is
// lost it finds out what happened, so an error means that the node is not there, or
// will be deleted. If the path is taken, it fails with [ErrNodeExists].
func (s *Session) CreateNode(ctx context.Context, path string, data []byte) (*Node, error) {
	n, err := owned.Create(ctx, s, path, data)
	return (*Node)(n), opError("create", path, err)
}

// CreateTicket is CreateNode for a sequential node, named as Curator names them:
// "_c_<UUID>-<marker><number>". The lease is kept up while it waits in line.
//
// It also returns the children of dir as they were just after the creation, for no
// extra round trip; or nil, if the connection was lost before they came.
func (s *Session) CreateTicket(ctx context.Context, dir, marker string, data []byte) (*Node, []string, error) {
	n, listings, err := owned.CreateTicket(ctx, s, owned.Ticket{Dir: dir, Marker: marker, Data: data, List: []string{dir}})
	return (*Node)(n), listings[dir].Children, opError("create a ticket in", dir, err)
}
