// Package hold turns nodes that have won into holds, and runs the contests in which they win.
// Package recipes is its public face, and says what users may rely on.
//
//   - A [Contest] calls a protocol until that has won, through new sessions if it must ([Rejoin]).
//   - The winner's node becomes a grant. A [Share] is one hold's part in that, since holds can nest.
//   - A [Hold] ends with its nodes, and travels in a context so that it can be re-entered.
package hold

import (
	"context"
	"errors"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
)

// Package recipes documents these errors.
var (
	ErrHeld    = errors.New("held by another")
	ErrUpgrade = errors.New("a shared hold cannot be upgraded")
)

// A Hold is a grant, such as a lock or a leadership. It converts to recipes.Hold.
type Hold struct {
	*holding
	token int64
}

// A holding is the state of a Hold. A hold on several paths is seen through a Hold for each path,
// and those differ only in their tokens.
type holding struct {
	shares    []Share
	enclosing *Hold          // the hold in the context that this one was taken with
	depends   []*client.Node // its own and those of enclosing holds; it is lost with any of them
	ctx       context.Context

	// mu guards the rest. No context is cancelled and no node is called under it.
	mu        sync.Mutex
	cause     error                     // the first reason for its end
	cancels   []context.CancelCauseFunc // of ctx, and of each context that bind has made
	cleanups  []func()                  // to run when it is dropped
	revoked   chan struct{}             // nil until someone asks for it
	stopwatch Stopwatch                 // zero once its end has been reported
	released  bool                      // its owner has let it go
	dropped   bool                      // its shares have been given back: on release, or a session timeout after a loss
}

// New secures node and wraps it in a Hold that nothing re-enters. It takes the node over, and
// abandons it on failure.
func New(ctx context.Context, node *client.Node) (*Hold, error) {
	share, err := Secure(ctx, nil, path.Dir(node.Path()), node)
	if err != nil {
		return nil, err
	}
	return newHold(ctx, []Share{share})
}

// newHold takes the shares over.
func newHold(ctx context.Context, shares []Share) (*Hold, error) {
	h := &Hold{&holding{shares: shares, enclosing: innermost(ctx)}, shares[0].node.Czxid()}
	for outer := range h.outward {
		for _, s := range outer.shares {
			if !slices.Contains(h.depends, s.node) {
				h.depends = append(h.depends, s.node)
			}
		}
	}
	h.ctx = h.bind(context.WithoutCancel(ctx))
	for _, node := range h.depends {
		h.onDrop(node.OnLoss(h.lose))
	}
	if err := h.Err(); err != nil {
		_ = h.Release() // This can only repeat err.
		return nil, err
	}
	return h, nil
}

// Context ends when the hold is released or lost.
func (h *Hold) Context() context.Context { return h.ctx }

// Err asks each node, since that checks the lease against the clock.
func (h *Hold) Err() error {
	for _, node := range h.depends {
		if err := node.Err(); errors.Is(err, client.ErrLost) {
			h.lose(err)
		}
	}
	return context.Cause(h.ctx)
}

// Shares returns a share for each of the hold's paths. The caller must not change them.
func (h *Hold) Shares() []Share { return h.shares }

// Token returns the czxid of the node that h is seen through.
func (h *Hold) Token() int64 { return h.token }

// Through returns the same hold, with the token of one of its shares.
func (h *Hold) Through(s Share) *Hold {
	if s.node.Czxid() == h.token {
		return h
	}
	return &Hold{h.holding, s.node.Czxid()}
}

// Tokens returns the czxid of each of the hold's nodes, by the path of its recipe.
func (h *Hold) Tokens() map[string]int64 {
	tokens := make(map[string]int64, len(h.shares))
	for _, s := range h.shares {
		tokens[s.path] = s.node.Czxid()
	}
	return tokens
}

// Guard returns a step that lets a transaction commit only while all the hold's nodes stand.
func (h *Hold) Guard() client.Op {
	nodes := make([]*client.Node, len(h.shares))
	for i, s := range h.shares {
		nodes[i] = s.node
	}
	return calls.GuardOp(h.Err, nodes)
}

// Revoked returns a channel that is closed when someone asks the holder to let go. The first call
// starts a goroutine, which ends with the hold.
func (h *Hold) Revoked() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.revoked == nil {
		h.revoked = make(chan struct{})
		go func() {
			if awaitRevocation(h.ctx, h.shares) {
				close(h.revoked)
			}
		}()
	}
	return h.revoked
}

// Run calls fn and then releases the hold, also on a panic.
func (h *Hold) Run(ctx context.Context, fn func(context.Context) error) (err error) {
	done := calls.StartWork(h.shares[0].node)
	defer done()
	if err := h.Err(); err != nil {
		_ = h.Release() // This can only repeat err.
		return err
	}
	defer func() { err = h.releaseAfter(err) }()
	return fn(h.bind(ctx))
}

// releaseAfter releases the hold, and returns the error of a Run whose function has returned result.
func (h *Hold) releaseAfter(result error) error {
	err := h.Release()
	if cause := h.Err(); errors.Is(cause, client.ErrLost) {
		err = cause // The function may have called Release itself, and then a second call says nothing.
	}
	switch {
	case errors.Is(err, client.ErrLost):
		return &LostError{Cause: err, Result: result}
	case err != nil:
		return errors.Join(result, err)
	default:
		return result
	}
}

// Release ends the hold, and waits a moment for the deletion of the nodes that no other hold shares.
func (h *Hold) Release() error { return h.release(LeaveAll) }

// Abandon is Release with no wait for the server.
func (h *Hold) Abandon() error { return h.release(leaveAtOnce((*client.Node).Abandon)) }

// Discard is Abandon for nodes that may outlast the caller's next request. It costs the servers less.
func (h *Hold) Discard() error { return h.release(leaveAtOnce(calls.DiscardNode)) }

func (h *Hold) release(leave func([]Share) error) error {
	_ = h.Err() // If the lease has lapsed, the hold must end as lost, even if the lease's timer is late.
	h.mu.Lock()
	already := h.released
	h.released = true
	h.mu.Unlock()
	if already {
		return nil
	}
	h.end(client.ErrReleased)
	err := h.drop(leave)
	if cause := context.Cause(h.ctx); errors.Is(cause, client.ErrLost) {
		err = cause
	}
	h.reportEnd(err)
	return err
}

// bind returns a context that carries the hold, and ends with it or with ctx.
func (h *Hold) bind(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, holdKey{}, h))
	h.mu.Lock()
	h.cancels = append(h.cancels, cancel)
	cause := h.cause
	h.mu.Unlock()
	if cause != nil {
		cancel(cause)
	}
	return ctx
}

// end records the first cause, and cancels the hold's contexts with it. They have been cancelled
// when it returns, even if another call came first.
func (h *Hold) end(cause error) (first bool) {
	h.mu.Lock()
	first = h.cause == nil
	if first {
		h.cause = cause
	}
	cause, cancels := h.cause, h.cancels
	h.mu.Unlock()
	// Err is read from h.ctx, so that is cancelled last.
	for _, cancel := range slices.Backward(cancels) {
		cancel(cause)
	}
	return first
}

// lose ends the hold and keeps its node, for one session timeout if nobody releases it.
func (h *Hold) lose(cause error) {
	if h.end(cause) {
		h.reportEnd(cause)
		timer := time.AfterFunc(h.shares[0].node.Session().Timeout(), func() { _ = h.drop(LeaveAll) })
		h.onDrop(func() { timer.Stop() })
	}
}

func (h *Hold) onDrop(cleanup func()) {
	h.mu.Lock()
	dropped := h.dropped
	if !dropped {
		h.cleanups = append(h.cleanups, cleanup)
	}
	h.mu.Unlock()
	if dropped {
		cleanup()
	}
}

// drop gives the shares back, once.
func (h *Hold) drop(leave func([]Share) error) error {
	h.mu.Lock()
	already, cleanups := h.dropped, h.cleanups
	h.dropped, h.cleanups = true, nil
	h.mu.Unlock()
	if already {
		return nil
	}
	for _, cleanup := range cleanups {
		cleanup()
	}
	return leave(h.shares)
}

// reportEnd tells the hooks, once. It comes after the hold's contexts have been cancelled.
func (h *Hold) reportEnd(err error) {
	h.mu.Lock()
	stopwatch := h.stopwatch
	h.stopwatch = Stopwatch{}
	h.mu.Unlock()
	stopwatch.endHold(h.ctx, err)
}

// outward yields h and the holds that enclose it, except released ones.
func (h *Hold) outward(yield func(*Hold) bool) {
	for ; h != nil; h = h.enclosing {
		if !h.isReleased() && !yield(h) {
			return
		}
	}
}

func (h *Hold) isReleased() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.released
}
