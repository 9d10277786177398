package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/zkdocent/docent/internal/sequence"
	"github.com/zkdocent/docent/internal/wire"
)

// A transaction can check that a path exists, but not which node stands there.
// That is enough for a ticket, whose name is never used again, and for a node with
// fences. Any other node may have been replaced, also because its session has
// expired: a server with local sessions lets such a session go on writing.
//
// So the client first reads that the node is its own, and the transaction then
// proves that no child has been created under its parent since. It creates a
// sequential child there, and deletes it by the number that it must have got.
// Numbers restart with the parent, which a receipt under it keeps from being deleted.

// errParentChanged means that the proof has failed, so the node must be read again.
var errParentChanged = errors.New("a sibling of the guarded node was created meanwhile")

// replaceable reports whether a check of the node's path could pass for another node.
func (n *Node) replaceable() bool { return !n.unique && len(n.fences) == 0 }

// proveNodes adds the steps that tie each guard to its very node. Call done once
// the transaction has been answered.
func (tx *transaction) proveNodes(ctx context.Context) (done func(), err error) {
	byParent := make(map[string][]*Node)
	var first *Node
	for _, step := range tx.steps {
		if n := step.guard; n != nil && !step.proof && n.replaceable() {
			dir, _ := split(n.path)
			if byParent[dir] = append(byParent[dir], n); first == nil {
				first = n
			}
		}
	}
	if first == nil {
		return func() {}, nil
	}
	// Proofs that overlap would fail each other.
	if err := first.proving.Take(ctx); err != nil {
		return func() {}, err
	}
	var pins []*Receipt
	done = func() {
		for _, pin := range pins {
			pin.giveBack()
		}
		first.proving.Give(1)
	}
	s := tx.on.session
	for dir, nodes := range byParent {
		pin, err := s.borrowReceipt(ctx, s.client.root.strip(dir), nil)
		if errors.Is(err, ErrNoNode) {
			return done, tx.blameReplaced(nodes[0])
		} else if err != nil {
			return done, err
		}
		pins = append(pins, pin)
		if err := tx.proveUnder(ctx, dir, pin, nodes); err != nil {
			return done, err
		}
	}
	return done, nil
}

func (tx *transaction) proveUnder(ctx context.Context, dir string, pin *Receipt, nodes []*Node) error {
	looks := []wire.Request{{Op: wire.Exists, Path: dir}} // first, so that a later change shows in the proof
	for _, n := range nodes {
		looks = append(looks, wire.Request{Op: wire.Exists, Path: n.path})
	}
	stats := make([]wire.Stat, len(looks))
	err := tx.on.retry(ctx, func(l *link) error {
		for i, call := range l.conn.SendAll(looks...) {
			reply, err := call.Wait(ctx)
			if stats[i] = reply.Stat; err != nil && !errors.Is(err, ErrNoNode) {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, n := range nodes {
		if stats[i+1].Czxid != n.czxid {
			return tx.blameReplaced(n)
		}
	}
	next := sequence.Next(stats[0].Cversion, int(stats[0].NumChildren))
	if next >= sequence.Last {
		return fmt.Errorf("%q has run out of sequence numbers, which a guard needs", tx.on.client.root.strip(dir))
	}

	probe := tx.on.client.probeRequest(dir, EphemeralSequential)
	proof := []wire.Request{pin.node.check(), probe, deleteRequest(fmt.Sprintf("%s%0*d", probe.Path, sequence.Digits, next), AnyVersion)}
	op := tx.guardOf(nodes[0])
	at := 0 // ahead of the caller's steps, which may create siblings too
	if tx.receipt != nil {
		at = 1
	}
	tx.requests = slices.Insert(tx.requests, at, proof...)
	tx.steps = slices.Insert(tx.steps, at, step{op: op, pin: pin, probe: true}, step{op: op, probe: true}, step{op: op, probe: true})
	return nil
}

// probeRequest creates a node that the same transaction is to delete. A server
// refuses it to a session that has expired, whatever else it allows.
func (c *Client) probeRequest(dir string, mode Mode) wire.Request {
	return wire.Request{Op: wire.Create, Path: child(dir, "_probe-"+rand.Text()+"-"), Data: []byte{}, ACL: c.config.acl, Mode: int32(mode)}
}

func (tx *transaction) guardOf(n *Node) (op int) {
	return tx.steps[slices.IndexFunc(tx.steps, func(s step) bool { return s.guard == n })].op
}

func (tx *transaction) blameReplaced(n *Node) error {
	n.failed(ErrNoNode) // which leaves it to a transaction that may have released it
	if err := n.guardErr(); err != nil {
		return tx.blame(tx.guardOf(n), err)
	}
	return tx.blame(tx.guardOf(n), n.lostError(ErrNodeDeleted))
}
