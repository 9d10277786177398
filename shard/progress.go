package shard

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/syntax"
)

// Load returns what [Shard.Save] has last stored for this shard, on any worker, or nil if it has stored
// nothing. It never returns an older value. It fails with [ErrLost] if the shard has been lost.
func (s Shard) Load(ctx context.Context) ([]byte, error) {
	if s.hold == nil {
		return nil, nil
	}
	ctx, stop := s.whileOwned(ctx)
	defer stop()
	// A quorum commits the guard, so the read behind it sees every earlier write.
	_, err := again.Redo(ctx, func() error {
		_, err := s.worker.client.Multi(ctx, s.Guard())
		return err
	})
	if err != nil {
		return nil, s.fail("load", err)
	}
	data, _, err := s.worker.client.Get(ctx, s.progressPath())
	return data, s.fail("load", errs.Ignore(err, client.ErrNoNode))
}

// Save stores the shard's progress for its next owner, provided that this worker still owns it. It is
// applied exactly once: an error means that it was not, unless it matches [client.ErrOutcomeUnknown].
// The data must fit in a request, and is best kept to a few kilobytes.
//
// A shard that must move is still owned until its function returns. To save after the function's context
// has ended, pass [context.WithoutCancel] of it. Save still returns once the shard is lost, with [ErrLost].
func (s Shard) Save(ctx context.Context, data []byte) error {
	if s.hold == nil {
		return fmt.Errorf("%w: the shard does not come from Run", client.ErrBadArguments)
	}
	ctx, stop := s.whileOwned(ctx)
	defer stop()
	write := client.SetOp(s.progressPath(), data, client.AnyVersion)
	err := s.commit(ctx, write)
	if errors.Is(err, client.ErrNoNode) && !errors.Is(err, ErrLost) {
		err = s.commit(ctx, client.CreateOp(s.progressPath(), data))
	}
	if errors.Is(err, client.ErrNodeExists) { // Another goroutine of this owner has just created it.
		err = s.commit(ctx, write)
	}
	return s.fail("save", err)
}

func (s Shard) commit(ctx context.Context, write client.Op) error {
	c := s.worker.client
	return c.UseReceipt(ctx, syntax.Parent(s.progressPath()), func(r *client.Receipt) error {
		_, err := c.Multi(ctx, s.Guard(), write, r.Op())
		return err
	}, client.WithParents())
}

func (s Shard) progressPath() string {
	return syntax.Child(s.worker.layout.progress(s.worker.count), strconv.Itoa(s.Index))
}

// whileOwned keeps a call from waiting out an outage that the shard has not survived.
func (s Shard) whileOwned(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	unhook := context.AfterFunc(s.hold.Context(), cancel)
	return ctx, func() {
		unhook()
		cancel()
	}
}

// fail blames a loss of the shard, unless the call may have been applied before that.
func (s Shard) fail(op string, err error) error {
	if err == nil {
		return nil
	}
	if ended := s.hold.Err(); ended != nil && !errs.IsAny(err, client.ErrOutcomeUnknown, ErrLost) {
		err = fmt.Errorf("%w: %w", ErrLost, ended)
	}
	return &client.Error{Op: op + " the progress in", Path: s.progressPath(), Err: err}
}
