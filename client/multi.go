package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/internal/wire"
)

// An Op is one step of a transaction. See [Client.Multi].
type Op struct {
	name    string
	path    string
	request wire.Request
	create  []CreateOption
	guards  []*Node
	ended   func() error
	receipt *Receipt
	owned   bool // it creates or releases a Node
	fences  []Op
}

// CreateOp creates a node. A transaction cannot create parents, containers or
// nodes with a TTL.
func CreateOp(path string, data []byte, opts ...CreateOption) Op {
	return Op{name: "create", path: path, request: wire.Request{Op: wire.Create, Data: data}, create: opts}
}

// SetOp replaces a node's data, if it has the version.
func SetOp(path string, data []byte, version int32) Op {
	return Op{name: "set", path: path, request: setRequest(path, data, version)}
}

// DeleteOp deletes a node, if it has the version.
func DeleteOp(path string, version int32) Op {
	return Op{name: "delete", path: path, request: deleteRequest(path, version)}
}

// CheckOp requires a node to exist with the version.
func CheckOp(path string, version int32) Op {
	return Op{name: "check", path: path, request: wire.Request{Op: wire.Check, Version: version}}
}

// GuardOp lets the transaction commit only on the session of the nodes, and
// while they all stand. It is not sent at all if ended, which is the Err method
// of their owner, returns an error. Either way it fails with [ErrLost],
// which an error that matches [ErrOutcomeUnknown] never does.
func GuardOp(ended func() error, nodes ...*Node) Op {
	return Op{name: "guard", guards: nodes, ended: ended}
}

// A Result is what one Op returned.
type Result struct {
	Path string // of a CreateOp
	Stat Stat   // of a SetOp
	Node *Node  // of a CreateNodeOp

	// Recovered says that the reply was lost, and a receipt showed that the
	// transaction was applied. Path and Stat are then empty.
	Recovered bool
}

// A MultiError says which Op made a transaction fail.
type MultiError struct {
	Index int
	Err   error
}

func (e *MultiError) Error() string { return fmt.Sprintf("multi: operation %d: %v", e.Index, e.Err) }
func (e *MultiError) Unwrap() error { return e.Err }

// Multi applies all of ops or none, and returns a result for each. If one of
// them is at fault, the error is a [*MultiError].
func (o *operations) Multi(ctx context.Context, ops ...Op) ([]Result, error) {
	for {
		if results, err := o.tryMulti(ctx, ops); !errors.Is(err, errParentChanged) {
			return results, err
		}
	}
}

func (o *operations) tryMulti(ctx context.Context, ops []Op) ([]Result, error) {
	tx := transaction{on: *o, ops: ops}
	// A receipt goes first. If it is gone, so may be what the rest needs, and the
	// server names only the first failure.
	for _, receipts := range []bool{true, false} {
		for i, op := range ops {
			if (op.receipt != nil) != receipts {
				continue
			}
			if err := tx.add(i); err != nil {
				return nil, tx.blame(i, err)
			}
		}
	}
	if len(tx.steps) == 0 {
		return nil, o.interruption(ctx)
	}
	commit := tx.commit
	switch {
	case tx.receipt != nil:
		if err := tx.prepare(ctx); err != nil {
			return nil, err
		}
		commit = tx.commitWithReceipt
	case len(tx.births)+len(tx.releases) > 0:
		return nil, fmt.Errorf("multi: %w: creating or releasing a Node needs a receipt", ErrBadArguments)
	}
	done, err := tx.proveNodes(ctx)
	defer done()
	if err != nil {
		tx.conclude(0, err, false)
		return nil, tx.explain(err)
	}
	reply, err := commit(ctx)
	if err != nil {
		return nil, tx.explain(err)
	}
	return tx.results(reply), nil
}
