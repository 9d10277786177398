package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/wire"
	"github.com/zkdocent/docent/retry"
)

// What a receipt holds says who raised its version last.
const (
	applied = "applied"
	voided  = "void"
)

// errReceiptGone fails a transaction that another receipt would let through.
var errReceiptGone = errors.New("the receipt is gone")

// A Receipt lets a transaction find out whether it was applied when its reply
// is lost. It is an ephemeral node whose version the transaction raises. See
// [Client.UseReceipt].
type Receipt struct {
	node       *Node
	dir        string // the user's
	generation int64

	// These belong to whoever has borrowed it.
	version int32
	spent   bool   // a transaction of this loan was applied, or may be
	unfit   bool   // for another transaction
	inquiry func() // finishes a transaction whose caller has left

	// Guarded by session.mu.
	idleSince time.Time
	anchored  int // nodes that were created with it and still stand
}

// Op returns the step that puts the receipt in a [Client.Multi]. That then
// fails with [ErrOutcomeUnknown] only if its context or the session ends, or
// someone deletes the receipt, while the transaction is in doubt.
func (r *Receipt) Op() Op { return Op{name: "receipt", receipt: r} }

// Generation returns the czxid of the receipt's directory. A node that has a
// child cannot be deleted, so a transaction with the receipt commits only on
// that generation of the directory, and of each of its ancestors. This makes it
// safe to rely on a version that was read earlier.
func (r *Receipt) Generation() int64 { return r.generation }

// UseReceipt lends write a receipt under dir, for one transaction. Write may try
// another if that is refused, but once one has been applied the next fails with
// [ErrBadArguments]. Write must return their errors, and not keep the receipt.
//
// A transaction with a receipt is sent at once or not at all. If a connection or
// a session fails and it surely was not applied, UseReceipt calls write again,
// as the retry policy allows. It never does once a transaction has been applied:
// whatever write returns then is the result.
//
// Receipts are reused, and deleted when they have been idle for a tenth of the
// session timeout. If dir is missing the error matches [ErrNoNode], unless opts
// has [WithParents] or [WithContainerParents].
func (c *Client) UseReceipt(ctx context.Context, dir string, write func(*Receipt) error, opts ...CreateOption) error {
	if err := ValidatePath(dir); err != nil {
		return opError("create a receipt in", dir, err)
	}
	for {
		var final error // of a write that must not be repeated
		err := c.retry(ctx, func(l *link) error {
			r, err := l.session.borrowReceipt(ctx, dir, opts)
			if err != nil {
				return opError("create a receipt in", dir, err)
			}
			defer r.giveBack()
			r.spent = false
			if err = write(r); r.spent {
				final, err = err, nil
			}
			return err
		})
		if !errors.Is(err, errReceiptGone) {
			return cmp.Or(err, final)
		}
	}
}

func receiptError(err error) error {
	if errors.Is(err, ErrSessionExpired) && !errors.Is(err, ErrOutcomeUnknown) {
		return fmt.Errorf("%w: %w", errReceiptGone, err)
	}
	return err
}

func (r *Receipt) raise(by string) wire.Request {
	return setRequest(r.node.path, []byte(by), r.version)
}

// commit sends a transaction that raises the receipt. If it was applied and its
// reply lost, the reply has a zxid and no results. Conclude learns the outcome
// too, even if that is known only after the caller has left.
func (r *Receipt) commit(ctx context.Context, req wire.Request, conclude func(zxid int64, err error, late bool)) (wire.Reply, error) {
	reply, err := r.send(ctx, req)
	if err == nil {
		r.version++
	} else if errors.Is(err, ErrOutcomeUnknown) {
		reply.Zxid, err = r.inquire(retry.WithoutLimits(ctx))
	}
	r.spent = err == nil || errors.Is(err, ErrOutcomeUnknown)
	if errors.Is(err, ErrOutcomeUnknown) && !r.unfit {
		r.inquiry = func() {
			zxid, err := r.inquire(r.node.session.life)
			conclude(zxid, err, true)
		}
	} else {
		conclude(reply.Zxid, err, false)
	}
	return reply, err
}

func (r *Receipt) send(ctx context.Context, req wire.Request) (wire.Reply, error) {
	s := r.node.session
	l := s.client.link.Load()
	switch err := s.interruption(ctx); {
	case err != nil:
		return wire.Reply{}, receiptError(err)
	case l.session != s:
		return wire.Reply{}, ErrConnectionLost
	}
	return l.conn.Send(req).Wait(ctx)
}

// inquire settles a transaction that is in doubt. Merely looking would not do,
// as it may still be on its way. So this competes with it for the version:
// after that it has been applied, or never can be.
func (r *Receipt) inquire(ctx context.Context) (zxid int64, err error) {
	s := r.node.session
	var found wire.Reply
	err = s.retry(ctx, func(l *link) error {
		void, look := l.conn.Send(r.raise(voided)), l.conn.Send(wire.Request{Op: wire.Get, Path: r.node.path})
		_, err := void.Wait(ctx)
		if errs.Ignore(err, ErrBadVersion) == nil {
			found, err = look.Wait(ctx)
		}
		return repeatable(err)
	})
	if err != nil {
		r.unfit = ctx.Err() == nil
		if errors.Is(err, ErrNoNode) { // which would read as the transaction's refusal
			err = errors.New("its receipt was deleted")
		}
		return 0, fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
	}
	r.version = found.Stat.Version
	if string(found.Data) != applied {
		return 0, fmt.Errorf("%w: the transaction was lost on its way", ErrConnectionLost)
	}
	return found.Stat.Mzxid, nil
}
