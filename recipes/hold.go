package recipes

import (
	"context"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/hold"
)

// A Hold is a grant, such as a lock or a leadership. When the network or a
// server fails, it ends before anyone else can be granted the same. It is safe
// for concurrent use.
//
// Call Release on every Hold. A lost one keeps its node until then, since its
// work may still be winding down, but for one session timeout at most.
type Hold hold.Hold

func (h *Hold) inner() *hold.Hold { return (*hold.Hold)(h) }

// asHold takes the results of a call that acquires.
func asHold(h *hold.Hold, err error) (*Hold, error) { return (*Hold)(h), err }

// NewHold secures node and wraps it in a Hold that nothing re-enters. It takes
// the node over, and abandons it on failure.
func NewHold(ctx context.Context, node *client.Node) (*Hold, error) {
	return asHold(hold.New(ctx, node))
}

// Context ends when the hold is released or lost; [context.Cause] says which.
// It has the values, but not the deadline, of the context that acquired the
// hold. A call made with it re-enters the hold, where the recipe is reentrant.
func (h *Hold) Context() context.Context { return h.inner().Context() }

// Err is nil while the hold lasts. Then it is [ErrReleased], or matches
// [ErrLost]. It reads the clock, so it is right straight after a process pause,
// when the context may not have been cancelled yet.
func (h *Hold) Err() error { return h.inner().Err() }

// Token returns the fencing token: it is greater than that of every earlier
// exclusive hold on the path. Pass it to the resource that the hold protects,
// and have that refuse a token lower than one it has seen.
//
// A hold on several paths has a token for each: see [Hold.Tokens]. This is that
// of the first in sorted order, or of the path whose HoldFrom gave the hold.
func (h *Hold) Token() int64 { return h.inner().Token() }

// Tokens returns the fencing token of each of the hold's nodes, by the path
// of its recipe. Tokens of different paths are not comparable.
func (h *Hold) Tokens() map[string]int64 { return h.inner().Tokens() }

// Guard returns a step for [client.Client.Multi] which lets the transaction
// commit only on the hold's session, while its node stands. Once the hold has
// ended, the transaction is not sent.
//
// For a node from [client.Session.CreateNode], a later node can have the same name. So the guard
// first reads the node, and the transaction proves that no sibling has been created since. That
// costs a round trip, and is repeated if a sibling has come, so give busy nodes a parent each. It
// also keeps a receipt beside the node for a while, which a protocol that counts children must pass
// over. The guard of a lock or any other ticket needs none of this.
func (h *Hold) Guard() client.Op { return h.inner().Guard() }

// Revoked returns a channel that is closed when someone asks the holder to let
// go, also if they did so before this call. The hold goes on until it is
// released. The channel stays open when the hold ends, so select on
// [Hold.Context] too.
//
// The first call starts a watch, which lasts as long as the hold.
//
// A request stays on the node, so it also arrives after an outage. A waiter hears of it once it
// holds, unless it has moved to another node by then, as it does in a new session or when it passes
// a semaphore's inner mutex.
func (h *Hold) Revoked() <-chan struct{} { return h.inner().Revoked() }

// Run calls fn and then releases the hold, also on a panic. The function's
// context carries the hold, and ends with it or with ctx. If the hold is lost
// meanwhile, the error is a [*LostError]. If it has ended before, fn is not
// called and the error is the hold's.
//
// If the client is closed meanwhile, it keeps its session until fn has returned, but for a
// twentieth of the session timeout at most.
func (h *Hold) Run(ctx context.Context, fn func(context.Context) error) error {
	return h.inner().Run(ctx, fn)
}

// Release ends the hold. The node goes once every hold that re-entered it has
// been released too. Release waits half a second at most for the server, and
// finishes in the background if it must.
//
// The error matches [ErrLost] if the hold did not last until now, or
// [client.ErrNoAuth] if the node may not be deleted. A second call does nothing.
func (h *Hold) Release() error { return h.inner().Release() }

// Abandon is Release with no wait for the server. So its error says only whether the hold
// was known to be lost.
func (h *Hold) Abandon() error { return h.inner().Abandon() }

// WithoutHold returns a context that owns no hold, so that a call made with it
// is a new contender. It still ends when ctx does.
func WithoutHold(ctx context.Context) context.Context { return hold.Without(ctx) }

// A LostError says that a function ran, but that its hold did not last until it returned. It matches
// [ErrLost], and also the function's own error. It has two fields:
//
//	Cause  error // why the hold ended
//	Result error // what the function returned, which may be nil
type LostError = hold.LostError
