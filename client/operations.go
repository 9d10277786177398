package client

import (
	"context"
	"errors"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// AnyVersion makes a write unconditional.
const AnyVersion = wire.AnyVersion

// operations has the calls that a Client and a Session share.
type operations struct{ caller session.Caller }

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

func toStat(s wire.Stat) Stat {
	if s == (wire.Stat{}) {
		return Stat{}
	}
	return Stat{
		Czxid: s.Czxid, Mzxid: s.Mzxid, Pzxid: s.Pzxid,
		Created: time.UnixMilli(s.Ctime), Modified: time.UnixMilli(s.Mtime),
		Version: s.Version, ChildVersion: s.Cversion, ACLVersion: s.Aversion,
		EphemeralOwner: s.EphemeralOwner, DataLength: int(s.DataLength), NumChildren: int(s.NumChildren),
	}
}

// Get returns a node's data.
func (o *operations) Get(ctx context.Context, path string) ([]byte, Stat, error) {
	reply, err := o.do(ctx, "get", wire.Request{Op: wire.Get, Path: path})
	return reply.Data, toStat(reply.Stat), err
}

// An Entry is what a read found at one path.
type Entry struct {
	Path string
	Data []byte
	Stat Stat
	Err  error // the server's refusal, such as ErrNoAuth; then there is no Data or Stat
}

// GetMany reads each node as Get does, in order. It does not wait for one reply
// before it sends the next request.
func (o *operations) GetMany(ctx context.Context, paths ...string) ([]Entry, error) {
	const batch = 1024
	requests, err := getRequests("get", paths, false)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, len(paths))
	for len(entries) < len(paths) {
		err := o.caller.Do(ctx, func(l *session.Link) error {
			rest := requests[len(entries):]
			calls := l.Conn.SendAll(rest[:min(len(rest), batch)]...)
			defer wire.Withdraw(calls)
			for _, call := range calls {
				path := paths[len(entries)]
				reply, err := call.Wait(ctx)
				if wire.Transient(err) || ctx.Err() != nil && errors.Is(err, ctx.Err()) { // anything else is that node's answer
					return opError("get", path, err)
				}
				entries = append(entries, Entry{path, reply.Data, toStat(reply.Stat), opError("get", path, err)})
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func getRequests(op string, paths []string, watch bool) ([]wire.Request, error) {
	requests := make([]wire.Request, len(paths))
	for i, path := range paths {
		if err := ValidatePath(path); err != nil {
			return nil, opError(op, path, err)
		}
		requests[i] = wire.Request{Op: wire.Get, Path: path, Watch: watch}
	}
	return requests, nil
}

// Exists reports whether a node exists.
func (o *operations) Exists(ctx context.Context, path string) (bool, Stat, error) {
	reply, err := o.do(ctx, "exists", wire.Request{Op: wire.Exists, Path: path})
	return err == nil, toStat(reply.Stat), errs.Ignore(err, ErrNoNode)
}

// Children returns the names of a node's children, in no order.
func (o *operations) Children(ctx context.Context, path string) ([]string, Stat, error) {
	reply, err := o.do(ctx, "list", wire.Request{Op: wire.Children, Path: path})
	return reply.Children, toStat(reply.Stat), err
}

// Set replaces a node's data, if version is its [Stat.Version] or [AnyVersion].
func (o *operations) Set(ctx context.Context, path string, data []byte, version int32) (Stat, error) {
	reply, err := o.do(ctx, "set", wire.Request{Op: wire.Set, Path: path, Data: data, Version: version})
	return toStat(reply.Stat), err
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
	return opError("catch up on", path, errs.Ignore(err, ErrNoNode, ErrNoAuth)) // a refusal is committed too
}
