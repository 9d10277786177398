package client

import (
	"context"
	"slices"

	"github.com/zkdocent/docent/internal/owned"
)

// A Receipt lets a transaction find out whether it was applied when its reply
// is lost. It is an ephemeral node whose version the transaction raises. See
// [Client.UseReceipt].
//
// After a lost reply, the client tries to raise that version itself. From then on the transaction
// has either been applied or never can be, and the receipt's data says which.
//
// A session has one receipt for each write in flight, so only the first write in a directory costs
// an extra round trip. It lends about 1,500 at a time, and a quarter of those in one directory.
type Receipt owned.Receipt

// Op returns the step that puts the receipt in a [Client.Multi]. That then
// fails with [ErrOutcomeUnknown] only if its context or the session ends, or
// someone deletes the receipt, while the transaction is in doubt.
func (r *Receipt) Op() Op { return Op((*owned.Receipt)(r).Op()) }

// UseReceipt lends write a receipt under dir, for one transaction. Write may try
// another if that is refused, but once one has been applied the next fails with
// [ErrBadArguments]. Write must return their errors, and not keep the receipt.
//
// A transaction with a receipt is sent at once or not at all. If a connection or
// a session fails and it surely was not applied, UseReceipt calls write again,
// as the retry policy allows. It never does once a transaction has been applied:
// whatever write returns then is the result.
//
// A session lends a bounded number of receipts at a time, and further calls wait in order.
// So write should not wait for another call that needs a receipt, such as a counter's.
//
// Receipts are reused, and deleted when they have been idle for a tenth of the
// session timeout. If dir is missing the error matches [ErrNoNode], unless opts
// has [WithParents] or [WithContainerParents].
func (c *Client) UseReceipt(ctx context.Context, dir string, write func(*Receipt) error, opts ...CreateOption) error {
	const op = "create a receipt in"
	template, err := createRequest(dir, nil, append(slices.Clip(opts), WithMode(Ephemeral)))
	if err != nil {
		return opError(op, dir, err)
	}
	return owned.UseReceipt(ctx, c.caller, dir, template, func(r *owned.Receipt, err error) error {
		if err != nil {
			return opError(op, dir, err)
		}
		return write((*Receipt)(r))
	})
}
