package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/wire"
)

// A Mode is a kind of node.
type Mode int32

// The values are ZooKeeper's.
const (
	Persistent           Mode = iota
	Ephemeral                 // goes with its session
	PersistentSequential      // the server appends a ten-digit number to its name
	EphemeralSequential
	Container // goes some time after its last child

	persistentWithTTL
	persistentSequentialWithTTL
)

func (m Mode) sequential() bool { return m == PersistentSequential || m == EphemeralSequential }

// A CreateOption configures the creation of one node.
type CreateOption func(*createOptions)

type createOptions struct {
	mode    Mode
	ttl     *time.Duration
	acl     []wire.ACL
	parents *Mode // nil: create none but the chroot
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
func WithParents() CreateOption { return withParents(Persistent) }

// WithContainerParents creates missing parents as containers, which the server
// removes once they are empty, unless the client has [WithoutContainers].
func WithContainerParents() CreateOption { return withParents(Container) }

func withParents(mode Mode) CreateOption {
	return func(o *createOptions) { o.parents = &mode }
}

// Create creates a node and returns its path, which for a sequential node ends
// in its number. For an ephemeral node that must not be left behind when a
// reply is lost, use [Session.CreateNode].
func (o *operations) Create(ctx context.Context, path string, data []byte, opts ...CreateOption) (string, error) {
	var reply wire.Reply
	req, parents, err := o.client.createRequest(path, data, opts)
	if err == nil {
		err = o.retry(ctx, func(l *link) error {
			reply, _, err = o.client.createWithParents(ctx, l.conn, req, parents)
			return err
		})
	}
	if err != nil {
		return "", opError("create", path, err)
	}
	return o.client.root.strip(reply.Path), nil
}

func (c *Client) createRequest(path string, data []byte, opts []CreateOption) (req wire.Request, parents *Mode, err error) {
	options := createOptions{acl: c.config.acl}
	for _, opt := range opts {
		opt(&options)
	}
	req = wire.Request{Op: wire.Create, Data: orEmpty(data), ACL: options.acl, Mode: int32(options.mode)}
	if options.mode.sequential() {
		req.Path, err = c.root.resolvePrefix(path)
	} else {
		req.Path, err = c.root.resolve(path)
	}
	switch {
	case err != nil:
		return req, nil, err
	case options.mode < Persistent || options.mode > Container:
		return req, nil, fmt.Errorf("%w: there is no mode %d", ErrBadArguments, options.mode)
	case options.ttl == nil:
	case *options.ttl < time.Millisecond:
		return req, nil, fmt.Errorf("%w: a TTL must be 1 ms or more", ErrBadArguments)
	case options.mode == Persistent:
		req.TTL, req.Mode = *options.ttl, int32(persistentWithTTL)
	case options.mode == PersistentSequential:
		req.TTL, req.Mode = *options.ttl, int32(persistentSequentialWithTTL)
	default:
		return req, nil, fmt.Errorf("%w: only a persistent node can have a TTL", ErrBadArguments)
	}
	return req, options.parents, req.CheckSize(c.config.maxRequestSize)
}

// createWithParents sends req with any others behind it, whose calls it returns.
// A parent can be reaped at any moment, so it is never assumed or probed for.
// If it is missing, it goes out again right ahead of req: first alone, then
// with all its ancestors. So no cancellation leaves a container that never had
// a child, which the server would not reap.
func (c *Client) createWithParents(ctx context.Context, conn *wire.Conn, req wire.Request, mode *Mode, behind ...wire.Request) (wire.Reply, []*wire.Call, error) {
	var parents []wire.Request
	for {
		calls := conn.SendAll(slices.Concat(parents, []wire.Request{req}, behind)...)
		reply, err := calls[len(parents)].Wait(ctx)
		if err == nil {
			return reply, calls[len(parents)+1:], nil
		}

		// The deepest parent that had a parent itself is to blame.
		suspect := errors.Is(err, ErrNoNode)
		for i, call := range slices.Backward(calls[:len(parents)]) {
			switch _, refusal := call.Wait(ctx); {
			case errors.Is(refusal, ErrUnsupported): // whereupon the server hangs up
				return reply, nil, fmt.Errorf("parent %q: %w (see WithoutContainers)", parents[i].Path, refusal)
			case !suspect, errors.Is(refusal, ErrNoNode):
			case errs.Ignore(refusal, ErrNodeExists) != nil:
				return reply, nil, fmt.Errorf("parent %q: %w", parents[i].Path, repeatable(refusal))
			default:
				suspect = false
			}
		}
		if !errors.Is(err, ErrNoNode) {
			return reply, nil, err
		}
		if err := errs.FromContext(ctx); err != nil {
			return reply, nil, err
		}
		all := c.parentRequests(req.Path, mode)
		switch {
		case len(all) == 0:
			return reply, nil, err
		case parents == nil:
			parents = all[len(all)-1:]
		default:
			parents = all
		}
	}
}

// parentRequests creates the ancestors of path, top down. With no mode there
// are none, unless path is directly under the chroot.
func (c *Client) parentRequests(path string, mode *Mode) (requests []wire.Request) {
	for dir, _ := split(path); dir != "/"; dir, _ = split(dir) {
		req := wire.Request{Op: wire.Create, Path: dir, Data: []byte{}, ACL: c.config.acl}
		if len(dir) > len(c.root) {
			if mode == nil {
				return nil
			}
			if *mode == Container {
				req.Mode = int32(c.config.parentMode)
			}
		}
		requests = append(requests, req)
	}
	slices.Reverse(requests)
	return requests
}
