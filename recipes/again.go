package recipes

import (
	"context"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/blocks/hold"
)

// Resend calls write again for as long as its reply is lost. The write must be safe to
// repeat, as creating a directory or deleting a node with a unique name is. If the server
// hangs up on it every time, Resend gives up with [client.ErrServerHungUp], unless the write
// is made on a patient client. A write that was lost cannot land after the next one.
//
// If resent is true, an earlier call may have been applied, and may be why the last one was refused.
// The error matches [client.ErrOutcomeUnknown] only if Resend gives up with no answer to the last one.
func Resend(ctx context.Context, write func() error) (resent bool, err error) {
	return again.Resend(ctx, write)
}

// Rejoin calls step with the client's session. If step fails because that session has
// ended, or because a node of its own was deleted or lapsed, Rejoin calls it again with
// the session that the client has then. Step must leave no node behind when it fails.
//
// A limit in the retry policy applies until step reports that it has waited, which it
// should once it has had a place in line. From then on Rejoin carries on through any
// outage, and gives step a patient session (see [client.Client.Patient]).
//
// It stops when ctx ends, or when a hold that ctx descends from is lost.
func Rejoin(ctx context.Context, c *client.Client, step func(*client.Session) (waited bool, err error)) error {
	return hold.Rejoin(ctx, c, step)
}

// Until waits for a condition. It calls check, which reads what it needs and
// returns the watches that it set if the condition does not hold yet, or none if
// it does. When one of them fires, Until stops the rest and calls check again.
// A nil watch, which a read of a node that has just gone leaves, counts as fired.
//
// A limit in the retry policy applies to the first check. After that the caller
// is a waiter, and carries on through any outage.
func Until(ctx context.Context, check func(context.Context) ([]*client.Watch, error)) error {
	return again.Until(ctx, check)
}
