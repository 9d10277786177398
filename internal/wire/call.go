package wire

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
)

// A Call is one request on its way: it waits for the window, is sent, and is answered.
// Whoever moves it on has it to itself, and a caller reads reply and err only once done
// is closed.
type Call struct {
	conn   *Conn
	flight *flight // if it had to wait for the window

	// It is a request that has yet to be encoded, or a frame of this package's. A ping is neither.
	request  *Request
	frame    []byte
	onReply  replyFunc // of a frame
	onFinish func()    // of a call that stands for a group; it must not block
	asked    *Request  // as the caller gave it, if that is shared and may have to be sent again

	op       Op // zero unless the driver decodes its reply
	write    bool
	quorum   bool
	awaited  bool
	priority Priority
	size     int // of the request
	read     readKind
	batch    int // how many reads it stands for, if it is a multi-read
	watch    *Watch

	// These are set when it is sent.
	framed        bool         // the driver has encoded it
	tx            *transaction // if it has gone out as one
	xid           int32
	evidence      evidence
	ephemeralSize int // what it adds to the session's Ephemerals

	done  chan struct{}
	reply Reply
	parts []part // of a multi-read
	err   error
}

// reads returns how many nodes a read asks for.
func (call *Call) reads() int { return max(call.batch, 1) }

// end gives a call that was not sent by itself its outcome.
func (call *Call) end(err error) {
	call.request, call.err = nil, err
	call.finish()
}

// finish hands the outcome of a call that the driver does not have to its caller.
func (call *Call) finish() {
	if call.tx != nil {
		call.conn.config.Ephemerals.settle(call)
		call.tx = nil
	}
	if call.onFinish != nil {
		call.onFinish()
	}
	close(call.done)
}

// decoded notes that the driver is done with the reply. The read loop has already
// judged the reply's code, which the driver only blurs.
func (call *Call) decoded(driverErr error) {
	if call.err == nil && driverErr != nil {
		call.err = unanswered(call.write, fmt.Errorf("unreadable reply: %w", driverErr))
		call.watch.Stop()
	}
}

// Wait returns the outcome. For a write that was sent and not answered, the error
// matches ErrOutcomeUnknown.
//
// If ctx ends before the request has been sent, it never will be, and the error is just
// that of ctx. If it ends later, the call's watch is dropped.
func (call *Call) Wait(ctx context.Context) (Reply, error) {
	reply, err := call.WaitOnce(ctx)
	if !errors.Is(err, errSplit) {
		return reply, err
	}
	if err := errs.FromContext(ctx); err != nil {
		return Reply{}, err
	}
	alone := *call.asked
	alone.Shared = false
	return call.conn.Send(alone).WaitOnce(ctx)
}

// WaitOnce is Wait for a call that must keep its place among others. If its group has failed, it fails
// too, and is not sent again.
func (call *Call) WaitOnce(ctx context.Context) (Reply, error) {
	select {
	case <-call.done:
		return call.reply, call.err
	case <-ctx.Done():
	}
	call.withdraw(errs.FromContext(ctx))
	if call.awaited {
		<-call.done
	}
	select {
	case <-call.done:
		return call.reply, call.err
	default:
		call.watch.Stop()
		return Reply{}, unanswered(call.write, errs.FromContext(ctx))
	}
}

var errWithdrawn = errors.New("the request was withdrawn")

// Withdraw keeps the calls that have not been sent yet from being sent.
func Withdraw(calls []*Call) {
	for _, call := range calls {
		call.withdraw(errWithdrawn)
	}
}

func (call *Call) withdraw(err error) {
	if call.flight != nil && !chans.Closed(call.done) {
		call.conn.withdraw(call.flight, err)
	}
}
