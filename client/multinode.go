package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zkdocent/docent/internal/wire"
)

// markedVersion is the version of a node from [CreateNodeOp]. It tells it from
// one that a client with no fences, such as Curator, has put in its place.
const markedVersion = 1

// CreateNodeOp creates a [Node], which is in its [Result]. The transaction needs
// a [Receipt]. After an error the node is not there, or will be deleted.
//
// ZooKeeper cannot tell a node from a later one with the same path. So the node
// counts as its owner's only while that receipt stands and each fence, which is
// a [CheckOp], holds. Choose a fence that whoever takes the path next must break.
//
// Nodes that are created together can be released together, along with a step on
// each fence's node. If that would not fit in a request, the transaction that
// creates them fails with [ErrTooLarge].
func CreateNodeOp(path string, data []byte, fences ...Op) Op {
	op := CreateOp(path, data, WithMode(Ephemeral))
	op.owned, op.fences = true, fences
	return op
}

// ReleaseOp releases a node as part of a transaction, which it also guards as
// [GuardOp] does. The transaction needs a [Receipt]. It waits for the outcome of
// an earlier one that may have released the node.
func ReleaseOp(n *Node) Op {
	op := GuardOp(n.Err, n)
	op.owned = true
	return op
}

// A birth is a node that a transaction is to create.
type birth struct {
	op     int
	fences []wire.Request
	node   *Node // once it is reserved
}

func (tx *transaction) addBirth(i int, path string) error {
	b := &birth{op: i}
	for _, fence := range tx.ops[i].fences {
		req := fence.request
		if req.Op != wire.Check {
			return fmt.Errorf("%w: a fence must be a CheckOp", ErrBadArguments)
		}
		var err error
		if req.Path, err = tx.on.client.root.resolve(fence.path); err != nil {
			return err
		}
		b.fences = append(b.fences, req)
	}
	if tx.births[path] != nil {
		return ErrNodeExists
	}
	if tx.births == nil {
		tx.births = make(map[string]*birth)
	}
	tx.births[path] = b
	tx.append(step{op: i}, setRequest(path, tx.ops[i].request.Data, markedVersion-1))
	return nil
}

// prepare tells the session what is about to come and go. It reserves paths in
// order, so that two transactions never wait for each other.
func (tx *transaction) prepare(ctx context.Context) error {
	if err := tx.checkReleaseSize(); err != nil {
		return fmt.Errorf("multi: to release its nodes: %w", err)
	}
	s := tx.on.session
	for _, path := range slices.Sorted(maps.Keys(tx.births)) {
		b := tx.births[path]
		var err error
		if b.node, err = s.reserve(ctx, path, false); err != nil {
			tx.conclude(0, err, false)
			return tx.blame(b.op, receiptError(err))
		}
	}
	if err := tx.awaitLeaving(ctx); err != nil {
		tx.conclude(0, err, false)
		return tx.explain(err)
	}
	return nil
}

func (tx *transaction) checkReleaseSize() error {
	release := wire.Request{Op: wire.Multi, Ops: []wire.Request{tx.receipt.raise(applied)}}
	for path, b := range tx.births {
		release.Ops = append(release.Ops, deleteRequest(path, markedVersion), tx.receipt.node.check())
		release.Ops = append(append(release.Ops, b.fences...), b.fences...)
	}
	return release.CheckSize(tx.on.client.config.maxRequestSize)
}

// awaitLeaving makes this the one transaction in flight that releases its nodes.
func (tx *transaction) awaitLeaving(ctx context.Context) error {
	for {
		busy, err := tx.tryLeaving()
		if busy == nil {
			return err
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return tx.on.interruption(ctx)
		}
	}
}

func (tx *transaction) tryLeaving() (busy <-chan struct{}, err error) {
	s := tx.on.session
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, n := range tx.releases {
		if n.err != nil {
			return nil, n.err
		} else if n.leaving > 0 {
			return n.inFlux(), nil
		}
	}
	for _, n := range tx.releases {
		n.leaving++
	}
	tx.prepared = true
	return nil, nil
}

// conclude brings the session up to date with the outcome. If that came late,
// nobody is there to take the new nodes.
func (tx *transaction) conclude(zxid int64, err error, late bool) {
	s := tx.on.session
	for path, b := range tx.births {
		switch {
		case b.node == nil:
		case err == nil:
			b.node.anchor, b.node.fences = tx.receipt, b.fences
			s.settle(b.node, path, zxid)
			if late {
				b.node.Abandon()
			}
		default:
			s.forget(b.node)
			if errors.Is(err, ErrOutcomeUnknown) {
				s.suspect(stray{path: path}, 1)
			}
		}
	}
	if tx.prepared {
		for _, n := range tx.releases {
			n.finishLeaving(err == nil)
		}
	}
}

func (n *Node) finishLeaving(deleted bool) {
	s := n.session
	s.mu.Lock()
	n.leaving--
	n.wakeRivals()
	missed, removing := n.missed, n.released
	if deleted {
		n.released = true
		if n.err == nil {
			n.end(ErrReleased)
		}
	}
	s.mu.Unlock()
	switch {
	case deleted && !removing:
		s.forget(n)
	case missed:
		n.failed(ErrNoNode)
	}
}

// proofs returns the checks that show the node at its path to be this one.
func (n *Node) proofs() []wire.Request {
	if n.anchor == nil {
		return nil
	}
	return append(slices.Clip(n.fences), n.anchor.node.check())
}

// releaseProofs is proofs for the deletion of the node. That of a hold proves that
// its session lives, or it could land after an expiry and delete the next holder's.
func (n *Node) releaseProofs() []wire.Request {
	n.session.mu.Lock()
	held := n.watchTimer != nil
	n.session.mu.Unlock()
	if n.anchor != nil || !held {
		return n.proofs()
	}
	dir, _ := split(n.path)
	probe := n.session.client.probeRequest(dir, Ephemeral)
	return []wire.Request{probe, deleteRequest(probe.Path, AnyVersion)}
}

func (n *Node) version() int32 {
	if n.anchor == nil {
		return AnyVersion
	}
	return markedVersion
}
