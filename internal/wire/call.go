package wire

import (
	"context"
	"fmt"

	"github.com/zkdocent/docent/internal/errs"
)

// A Call is a request in flight.
type Call struct {
	op       Op // zero unless the driver decodes its reply
	xid      int32
	write    bool
	quorum   bool
	watch    *Watch
	framed   bool
	evidence evidence

	ephemeralSize int // what it adds to the session's Ephemerals

	// onReply handles the reply to a request that the driver lacks. It runs on the
	// read loop, so in wire order.
	onReply func(call *Call, body []byte)

	done  chan struct{}
	reply Reply
	err   error
}

func (call *Call) fail(err error) *Call {
	call.err = err
	close(call.done)
	return call
}

// decoded notes that the driver is done with the reply. The read loop has already
// judged the reply's code, which the driver only blurs.
func (call *Call) decoded(driverErr error) {
	if call.err == nil && driverErr != nil {
		call.err = unanswered(call.write, fmt.Errorf("unreadable reply: %w", driverErr))
		call.watch.Stop()
	}
}

// Done is closed when the call is answered or its connection has ended.
func (call *Call) Done() <-chan struct{} { return call.done }

// Wait returns the outcome. For a write that was sent and not answered, the
// error matches ErrOutcomeUnknown. If ctx ends first, the call's watch is
// dropped, and a later Wait can still learn the outcome.
func (call *Call) Wait(ctx context.Context) (Reply, error) {
	select {
	case <-call.done:
	case <-ctx.Done():
	}
	select {
	case <-call.done:
		return call.reply, call.err
	default:
		call.watch.Stop()
		return Reply{}, unanswered(call.write, errs.FromContext(ctx))
	}
}
