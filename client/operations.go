package client

import (
	"context"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// AnyVersion makes a write unconditional.
const AnyVersion = wire.AnyVersion

// operations has the calls that a Client and a Session share.
type operations struct {
	caller session.Caller
	handle
}

type handle = session.Handle

func operationsOf(c session.Caller) operations { return operations{c, session.NewHandle(c)} }

// do sends one request that names a path.
func (o *operations) do(ctx context.Context, op string, req wire.Request) (reply wire.Reply, err error) {
	if err = req.CheckPath(); err == nil {
		reply, err = o.caller.Send(ctx, req)
	}
	return reply, opError(op, req.Path, err)
}

// Stat is a node's metadata.
type Stat struct {
	Czxid          int64 // the transaction that created it
	Mzxid          int64 // the last that set its data
	Pzxid          int64 // the last that created or deleted a child
	Created        time.Time
	Modified       time.Time
	Version        int32 // of its data
	ChildVersion   int32
	ACLVersion     int32
	EphemeralOwner int64 // a session ID, or 0
	DataLength     int
	NumChildren    int
}

// Get returns a node's data.
func (o *operations) Get(ctx context.Context, path string) ([]byte, Stat, error) {
	reply, err := o.do(ctx, "get", wire.Request{Op: wire.Get, Path: path, Shared: true})
	return reply.Data, Stat(reply.Stat), err
}

// An Entry is what a read found at one path.
type Entry struct {
	Path string
	Data []byte
	Stat Stat
	Err  error // the server's refusal, such as ErrNoAuth; then there is no Data or Stat
}

// GetMany reads each node as Get does, in order. It asks for many nodes in one request if
// they are small, and does not wait for one reply before it sends the next request.
//
// A request is for up to 64 nodes. Its reply is meant to stay under 64 kB, and cannot pass 64 MB
// while no node is larger than [WithMaxRequestSize] allows.
func (o *operations) GetMany(ctx context.Context, paths ...string) ([]Entry, error) {
	return readMany(ctx, o, "get", wire.Get, paths, func(path string, reply wire.Reply, err error) Entry {
		return Entry{path, reply.Data, Stat(reply.Stat), err}
	})
}

// A Listing is the children that a read found at one path.
type Listing struct {
	Path  string
	Names []string // in no order
	Err   error    // the server's refusal, such as ErrNoNode
}

// ChildrenMany lists each node, in order and with as few requests as GetMany. A level of a
// tree therefore takes about one round trip.
func (o *operations) ChildrenMany(ctx context.Context, paths ...string) ([]Listing, error) {
	return readMany(ctx, o, "list", wire.Children, paths, func(path string, reply wire.Reply, err error) Listing {
		return Listing{path, reply.Children, err}
	})
}

func readMany[T any](ctx context.Context, o *operations, name string, op wire.Op, paths []string,
	result func(path string, reply wire.Reply, refusal error) T,
) ([]T, error) {
	if err := validatePaths(name, paths); err != nil {
		return nil, err
	}
	results := make([]T, 0, len(paths))
	for len(results) < len(paths) {
		err := o.caller.Do(ctx, func(l *session.Link) error {
			rest := paths[len(results):]
			err := l.Conn.ReadAll(ctx, len(rest),
				func(i int) wire.Request { return wire.Request{Op: op, Path: rest[i]} },
				func(i int, reply wire.Reply, err error) {
					results = append(results, result(rest[i], reply, opError(name, rest[i], err)))
				})
			if err == nil || wire.Unserved.Covers(err) && len(paths)-len(results) < len(rest) {
				return nil // The call has made progress, so the retry policy starts afresh.
			}
			return opError(name, paths[len(results)], err)
		})
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func validatePaths(op string, paths []string) error {
	for _, path := range paths {
		if err := ValidatePath(path); err != nil {
			return opError(op, path, err)
		}
	}
	return nil
}

// Exists reports whether a node exists.
func (o *operations) Exists(ctx context.Context, path string) (bool, Stat, error) {
	reply, err := o.do(ctx, "exists", wire.Request{Op: wire.Exists, Path: path})
	return err == nil, Stat(reply.Stat), errs.Ignore(err, ErrNoNode)
}

// Children returns the names of a node's children, in no order.
func (o *operations) Children(ctx context.Context, path string) ([]string, Stat, error) {
	reply, err := o.do(ctx, "list", wire.Request{Op: wire.Children, Path: path})
	return reply.Children, Stat(reply.Stat), err
}

// Set replaces a node's data, if version is its [Stat.Version] or [AnyVersion].
func (o *operations) Set(ctx context.Context, path string, data []byte, version int32) (Stat, error) {
	reply, err := o.do(ctx, "set", wire.Request{Op: wire.Set, Path: path, Data: data, Version: version})
	return Stat(reply.Stat), err
}

// Delete deletes a node that has no children, if version is its [Stat.Version]
// or [AnyVersion].
func (o *operations) Delete(ctx context.Context, path string, version int32) error {
	_, err := o.do(ctx, "delete", wire.Request{Op: wire.Delete, Path: path, Version: version})
	return err
}

// Sync makes the client's server catch up with its leader, so that the next
// read sees what other clients had written before. A leader that has just been
// deposed answers it too, from its old state; see [Client.CatchUp].
func (o *operations) Sync(ctx context.Context, path string) error {
	_, err := o.do(ctx, "sync", wire.Request{Op: wire.Sync, Path: path})
	return err
}

// CatchUp is Sync, but only a server with a quorum can answer it. It changes
// nothing, and costs the ensemble as much as a small write.
func (o *operations) CatchUp(ctx context.Context, path string) error {
	err := ValidatePath(path)
	if err == nil {
		_, err = o.caller.Send(ctx, wire.EmptyWrite(path))
	}
	return opError("catch up on", path, errs.Ignore(err, ErrNoNode, ErrNoAuth)) // A quorum commits a refusal too.
}
