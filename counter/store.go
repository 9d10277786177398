package counter

import (
	"context"
	"errors"
	"path"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/combine"
	"github.com/zkdocent/docent/internal/blocks/znodes"
)

// A writer that knows the version beats one that must read it, and a near one
// beats a far one, every time. So one that keeps losing creates the turn node,
// and the others stand back while that is there. Nothing but fairness depends
// on it.
const (
	turnNode           = "turn"
	conflictsUntilTurn = 8
	longestTurn        = time.Second
)

// A store writes the node, for one goroutine at a time.
type store struct {
	cell
	last     snapshot // zero if it is not known
	children int64    // the Pzxid at which the turn node was last looked for
}

// update applies the changes of a round to the value.
func (s *store) update(ctx context.Context, round *combine.Round[*change]) error {
	var turn *client.Node
	defer func() {
		if turn != nil {
			turn.Abandon()
		}
	}()
	conflicts := 0
	for {
		var err error
		if turn == nil {
			s.standBack(ctx)
			if conflicts >= conflictsUntilTurn {
				turn, err = s.askForTurn(ctx)
			}
		}
		if err == nil {
			err = s.client.UseReceipt(ctx, s.path, func(r *client.Receipt) error {
				err := s.try(ctx, r, round)
				round.Failed(err)
				return err
			})
		}
		switch {
		case errors.Is(err, client.ErrBadVersion):
			conflicts++
		case errors.Is(err, client.ErrNoNode):
			settled, err := s.createOrRefuse(ctx, round)
			if settled || err != nil {
				return err
			}
		default:
			return err
		}
	}
}

func (s *store) try(ctx context.Context, r *client.Receipt, round *combine.Round[*change]) (err error) {
	old := s.last
	s.last = snapshot{}
	if old.stat.Czxid == 0 || old.stat.Czxid != calls.Generation(r) {
		if old, err = s.read(ctx); err != nil {
			return err
		}
	}
	value, accepted := gather(round, old.value)
	ops := s.swap(old, value)
	if !accepted && old.stat.DataLength == 0 { // A refusal must not turn an empty node into a zero.
		ops = []client.Op{client.CheckOp(s.path, old.stat.Version)}
	}
	results, err := s.client.Multi(ctx, append(ops, r.Op())...)
	if err != nil || results[0].Recovered { // The node's stat is not known, so the next write reads it.
		return err
	}
	s.last = snapshot{value, results[0].Stat}
	if results[0].Stat.Czxid == 0 { // The node was only checked.
		s.last = old
	}
	return nil
}

// gather applies the waiting changes to old. It reports whether any has accepted what it found.
func gather(round *combine.Round[*change], old int64) (value int64, accepted bool) {
	value = old
	round.Gather(func(c *change) (err error) {
		if c.value, err = c.apply(value); err == nil {
			value, accepted = c.value, true
		}
		return err
	})
	return value, accepted
}

// createOrRefuse deals with a missing node. It creates the node only if a change would write
// to it, so that a refusal leaves nothing behind. It reports whether the round is settled.
func (s *store) createOrRefuse(ctx context.Context, round *combine.Round[*change]) (settled bool, _ error) {
	_, accepted := gather(round, 0)
	round.Failed(client.ErrNoNode) // Nothing has been sent for these changes.
	if accepted {
		return false, calls.Ensure(ctx, s.client, s.path, s.width.Encode(0))
	}
	// A call may have begun after the node was found missing, so a quorum must confirm that it still is.
	_, err := s.client.Multi(ctx, client.CheckOp(s.path, client.AnyVersion))
	if errors.Is(err, client.ErrNoNode) {
		return true, nil
	}
	return false, err
}

// swap returns the steps that store value if the node is still as it was.
func (s *store) swap(old snapshot, value int64) []client.Op {
	ops := []client.Op{client.SetOp(s.path, s.width.Encode(value), old.stat.Version)}
	switch {
	case old.stat.Version == client.AnyVersion:
		// The version has wrapped round to the one that matches all. The next does not.
		ops = append(ops, client.CheckOp(s.path, client.AnyVersion+1))
	case value == old.value && old.stat.DataLength != 0: // An empty node is written, as not every reader takes it for zero.
		return []client.Op{client.CheckOp(s.path, old.stat.Version)}
	}
	if old.stat.DataLength == 0 { // No counter has created this node, so it may be a container.
		ops = append(ops, znodes.KeepOp(s.path))
	}
	return ops
}

// standBack waits for another writer's turn. It costs a request only when the
// node's children have changed, and are more than this writer's receipt.
func (s *store) standBack(ctx context.Context) {
	if s.last.stat.NumChildren < 2 || s.last.stat.Pzxid == s.children {
		return
	}
	s.children = s.last.stat.Pzxid
	ctx, cancel := context.WithTimeout(ctx, longestTurn)
	defer cancel()
	if _, _, watch, err := s.client.GetW(ctx, path.Join(s.path, turnNode)); err == nil {
		_ = watch.Wait(ctx) // Whether the turn has ended or the time is up, this writer goes on.
		s.last = snapshot{}
	}
}

// askForTurn returns nil if another writer has it.
func (s *store) askForTurn(ctx context.Context) (turn *client.Node, err error) {
	err = s.client.UseReceipt(ctx, s.path, func(r *client.Receipt) error {
		_, err := s.client.Multi(ctx, calls.CreateNodeOp(&turn, path.Join(s.path, turnNode), nil), r.Op())
		return err
	})
	if errors.Is(err, client.ErrNodeExists) {
		return nil, nil
	}
	return turn, err
}
