package client

import (
	"context"
	"fmt"
	"time"

	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// A Mode is a kind of node.
type Mode int32

// The values are ZooKeeper's.
const (
	Persistent           = Mode(wire.Persistent)
	Ephemeral            = Mode(wire.Ephemeral)            // goes with its session
	PersistentSequential = Mode(wire.PersistentSequential) // the server appends a ten-digit number to its name
	EphemeralSequential  = Mode(wire.EphemeralSequential)
	Container            = Mode(wire.Container) // goes some time after its last child
)

// A CreateOption configures the creation of one node.
type CreateOption func(*createOptions)

type createOptions struct {
	mode    Mode
	ttl     *time.Duration
	acl     []wire.ACL
	parents wire.Parents
}

// WithMode creates a node other than a [Persistent] one.
func WithMode(mode Mode) CreateOption {
	return func(o *createOptions) { o.mode = mode }
}

// WithTTL lets the server delete a persistent node that has no children and has
// not changed for ttl. Servers need zookeeper.extendedTypesEnabled for this.
func WithTTL(ttl time.Duration) CreateOption {
	return func(o *createOptions) { o.ttl = &ttl }
}

// WithNodeACL overrides the client's ACL for the node, but not for its parents.
func WithNodeACL(acl ...ACL) CreateOption {
	return func(o *createOptions) { o.acl = toWireACL(acl) }
}

// WithParents creates missing parents as persistent nodes.
func WithParents() CreateOption {
	return func(o *createOptions) { o.parents = wire.PersistentParents }
}

// WithContainerParents creates missing parents as containers, which the server
// removes once they are empty, unless the client has [WithoutContainers].
func WithContainerParents() CreateOption {
	return func(o *createOptions) { o.parents = wire.ContainerParents }
}

// Create creates a node and returns its path, which for a sequential node ends
// in its number. For an ephemeral node that must not be left behind when a
// reply is lost, use [Session.CreateNode].
func (o *operations) Create(ctx context.Context, path string, data []byte, opts ...CreateOption) (string, error) {
	var reply wire.Reply
	req, err := o.checkedCreateRequest(path, data, opts)
	if err == nil {
		err = o.caller.Do(ctx, func(l *session.Link) error {
			reply, _, err = l.Conn.Create(ctx, req)
			return err
		})
	}
	return reply.Path, opError("create", path, err)
}

func (o *operations) checkedCreateRequest(path string, data []byte, opts []CreateOption) (wire.Request, error) {
	req, err := createRequest(path, data, opts)
	if err != nil {
		return req, err
	}
	return req, o.caller.Config().CheckSize(req)
}

func createRequest(path string, data []byte, opts []CreateOption) (wire.Request, error) {
	var o createOptions
	for _, opt := range opts {
		opt(&o)
	}
	req := wire.Request{Op: wire.Create, Path: path, Data: data, ACL: o.acl, Mode: wire.Mode(o.mode), Parents: o.parents}
	switch err := req.CheckPath(); {
	case err != nil:
		return req, err
	case o.mode < Persistent || o.mode > Container:
		return req, fmt.Errorf("%w: there is no mode %d", ErrBadArguments, o.mode)
	case o.ttl == nil:
	case *o.ttl < time.Millisecond:
		return req, fmt.Errorf("%w: a TTL must be 1 ms or more", ErrBadArguments)
	case o.mode == Persistent:
		req.TTL, req.Mode = *o.ttl, wire.PersistentWithTTL
	case o.mode == PersistentSequential:
		req.TTL, req.Mode = *o.ttl, wire.PersistentSequentialWithTTL
	default:
		return req, fmt.Errorf("%w: only a persistent node can have a TTL", ErrBadArguments)
	}
	return req, nil
}
