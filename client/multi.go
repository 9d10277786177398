package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/internal/owned"
	"github.com/zkdocent/docent/internal/wire"
)

// An Op is one step of a transaction. See [Client.Multi].
type Op owned.Op

// CreateOp creates a node. A transaction cannot create parents, containers or
// nodes with a TTL.
func CreateOp(path string, data []byte, opts ...CreateOption) Op {
	req, err := createRequest(path, data, opts)
	if err == nil && (req.Parents != wire.NoParents || req.Mode >= wire.Container) {
		err = fmt.Errorf("%w: a transaction cannot create parents, containers or nodes with a TTL", ErrBadArguments)
	}
	return Op(owned.PlainOp(req, err))
}

// SetOp replaces a node's data, if it has the version.
func SetOp(path string, data []byte, version int32) Op {
	return Op(owned.PlainOp(wire.Request{Op: wire.Set, Path: path, Data: data, Version: version}, nil))
}

// DeleteOp deletes a node, if it has the version.
func DeleteOp(path string, version int32) Op {
	return Op(owned.PlainOp(wire.Request{Op: wire.Delete, Path: path, Version: version}, nil))
}

// CheckOp requires a node to exist with the version.
func CheckOp(path string, version int32) Op {
	return Op(owned.PlainOp(wire.Request{Op: wire.Check, Path: path, Version: version}, nil))
}

func innerOps(ops []Op) []owned.Op {
	inner := make([]owned.Op, len(ops))
	for i, op := range ops {
		inner[i] = owned.Op(op)
	}
	return inner
}

// A Result is what one Op returned.
type Result struct {
	Path string // of a CreateOp
	Stat Stat   // of a SetOp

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

var opNames = map[wire.Op]string{wire.Create: "create", wire.Set: "set", wire.Delete: "delete", wire.Check: "check"}

// Multi applies all of ops or none, and returns a result for each. If one of
// them is at fault, the error is a [*MultiError].
//
// With a guard, an error that matches [ErrOutcomeUnknown] never also matches [ErrLost].
func (o *operations) Multi(ctx context.Context, ops ...Op) ([]Result, error) {
	inner, err := owned.Multi(ctx, o.caller, innerOps(ops))
	var failure *owned.OpError
	if errors.As(err, &failure) {
		if req := owned.Op(ops[failure.Index]).Request(); req.Op != 0 {
			return nil, &MultiError{failure.Index, opError(opNames[req.Op], req.Path, failure.Err)}
		}
		return nil, &MultiError{failure.Index, failure.Err}
	} else if err != nil {
		return nil, fmt.Errorf("multi: %w", err)
	}
	var results []Result
	for _, r := range inner {
		results = append(results, Result{r.Path, Stat(r.Stat), r.Recovered})
	}
	return results, nil
}
