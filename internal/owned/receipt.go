package owned

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// ReceiptPrefix starts the name of every receipt.
const ReceiptPrefix = "receipt-"

// A receipt's data says who has raised its version last: the transaction, or the
// client that asks what became of it.
const (
	applied = "applied"
	voided  = "void"
)

// errReceiptGone fails a transaction that another receipt would let through.
var errReceiptGone = errors.New("the receipt is gone")

var errNotApplied = errors.New("the transaction was lost on its way")

// A Receipt is an ephemeral node whose version a transaction raises. If the reply is
// lost, the client tries to raise the same version itself. Only one of the two can
// succeed, so from then on the transaction has been applied or never can be.
type Receipt struct {
	node       *Node
	dir        string
	generation int64        // the czxid of dir
	nodes      atomic.Int32 // that were created with it and are not gone; it stays as long as they do

	idleSince time.Time // the pool's mutex guards it

	// The rest belongs to whoever has borrowed the receipt.
	version  int32
	spent    bool   // a transaction of this loan was applied, or may be
	unusable bool   // it is gone, or its version is not known
	discard  bool   // it is to be deleted after this loan
	awaited  bool   // see AwaitOutcome
	inquiry  func() // settles a transaction whose caller has left
	endLoan  func() // lets the next borrower in; nil if the loan is not counted
}

// Generation returns the czxid of the receipt's directory.
func (r *Receipt) Generation() int64 { return r.generation }

// Discard has the receipt deleted as soon as the loan ends.
func (r *Receipt) Discard() { r.discard = true }

// AwaitOutcome has the transactions of this loan heed their context only until they are
// sent. From then on they wait for their outcome.
func (r *Receipt) AwaitOutcome() { r.awaited = true }

// UseReceipt lends write a receipt under dir, or gives it the error of creating one.
// It calls write again after an error that has surely changed nothing, and never once
// a transaction with the receipt was applied or may be.
//
// The receipt is created as template says, apart from its path and mode.
func UseReceipt(ctx context.Context, caller session.Caller, dir string, template wire.Request, write func(*Receipt, error) error) error {
	for {
		var final error // This is the error of a write that must not be repeated.
		err := caller.Do(ctx, func(l *session.Link) error {
			pool := &registryOf(l.Session).receipts
			r, err := pool.borrow(ctx, caller.On(l.Session), dir, template)
			if err != nil {
				return write(nil, err)
			}
			defer pool.giveBack(r)
			err = write(r, nil)
			if r.spent {
				final, err = err, nil
			}
			return err
		})
		if !errors.Is(err, errReceiptGone) {
			return cmp.Or(err, final)
		}
	}
}

// goneIfExpired makes UseReceipt try again on the next session, if that is safe.
func goneIfExpired(err error) error {
	if errors.Is(err, wire.ErrSessionExpired) && !errors.Is(err, wire.ErrOutcomeUnknown) {
		return fmt.Errorf("%w: %w", errReceiptGone, err)
	}
	return err
}

func (r *Receipt) raise(by string) wire.Request {
	return wire.Request{Op: wire.Set, Path: r.node.path, Data: []byte(by), Version: r.version}
}

// commit sends a transaction that raises the receipt, once. If it was applied and its
// reply lost, the reply has a zxid and no results.
//
// conclude is called once with the outcome. If ctx ends before that is known, this
// happens after the loan has ended, with late set.
func (r *Receipt) commit(ctx context.Context, req wire.Request, conclude func(zxid int64, err error, late bool)) (wire.Reply, error) {
	req.Awaited = r.awaited
	reply, err := r.send(ctx, req)
	if r.awaited {
		ctx = context.WithoutCancel(ctx)
	}
	if err == nil {
		r.version++
	} else if errors.Is(err, wire.ErrOutcomeUnknown) {
		lost := err
		if reply.Zxid, err = r.inquire(ctx); errors.Is(err, errNotApplied) {
			err = wire.Repeatable(lost)
		}
	}
	r.spent = err == nil || errors.Is(err, wire.ErrOutcomeUnknown)
	if errors.Is(err, wire.ErrOutcomeUnknown) && !r.unusable {
		r.inquiry = func() {
			zxid, err := r.inquire(r.node.Session().Context())
			conclude(zxid, err, true)
		}
	} else {
		conclude(reply.Zxid, err, false)
	}
	return reply, err
}

// send does not wait for a connection. What the transaction was built from may be out
// of date by then, so UseReceipt has it built again.
func (r *Receipt) send(ctx context.Context, req wire.Request) (wire.Reply, error) {
	conn := r.node.Session().Conn()
	if err := r.node.registry.background.Interruption(ctx); err != nil {
		return wire.Reply{}, goneIfExpired(err)
	}
	if conn == nil {
		return wire.Reply{}, wire.ErrConnectionLost
	}
	return conn.Send(req).Wait(ctx)
}

// inquire settles a transaction that is in doubt, and returns its zxid if it was
// applied. It raises the receipt and does not merely read it, so that this holds on a
// connection without a badge too.
func (r *Receipt) inquire(ctx context.Context) (zxid int64, err error) {
	var found wire.Reply
	err = r.node.registry.background.Resending().Do(ctx, func(l *session.Link) error {
		calls := l.Conn.SendTogether(r.raise(voided), wire.Request{Op: wire.Get, Path: r.node.path})
		_, err := calls[0].Wait(ctx)
		if errs.Ignore(err, wire.ErrBadVersion) == nil {
			found, err = calls[1].Wait(ctx)
		}
		return err
	})
	if err != nil {
		// If only ctx has ended, a later inquiry can still tell.
		r.unusable = ctx.Err() == nil || r.node.Session().Err() != nil
		if errors.Is(err, wire.ErrNoNode) { // ErrNoNode would be taken for the transaction's own refusal.
			err = errors.New("its receipt was deleted")
		}
		return 0, fmt.Errorf("%w: %w", wire.ErrOutcomeUnknown, err)
	}
	r.version = found.Stat.Version
	if string(found.Data) != applied {
		return 0, errNotApplied
	}
	return found.Stat.Mzxid, nil
}
