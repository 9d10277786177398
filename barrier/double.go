package barrier

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/hold"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
)

// MaxMembers is the largest n of a [Double], whose round opens in one request.
const MaxMembers = 1000

var (
	// ErrInvalidCount means that n is below one or above [MaxMembers].
	// Like any bad argument, it matches [client.ErrBadArguments].
	ErrInvalidCount = fmt.Errorf("%w: invalid number of members", client.ErrBadArguments)
	// ErrCountMismatch means that the member who came first has another n.
	ErrCountMismatch = errors.New("the members disagree on their number")
	// ErrEntered means that the member has entered, or is in another call.
	ErrEntered = errors.New("this member is already in the barrier; each member needs a Double of its own")
	// ErrNotEntered means that the member has no round to leave.
	ErrNotEntered = errors.New("this member has not entered")
	// ErrLost means that a member dropped out of its round before it called
	// Leave, so the others may not have waited for it.
	ErrLost = recipes.ErrLost
	// ErrIncompatible means that the path is in use in a way that is unsafe to join.
	ErrIncompatible = recipes.ErrIncompatible
	// ErrSequenceExhausted means that the path has run out of ticket numbers.
	ErrSequenceExhausted = recipes.ErrSequenceExhausted
)

// A Double is one member of a double barrier. It calls Enter and Leave in turn,
// for any number of rounds. Each member needs a Double of its own, also within
// one process: a call that overlaps another fails with [ErrEntered].
//
// A member keeps its place while its session lives, and otherwise joins again at the back.
//
// Only the first and the nth member watch the whole line, and the others watch the member ahead.
// One of those two opens the round in one transaction. That raises the version of each member's
// node from 0, and creates a notice for each. A member withdraws by deleting its node at version 0,
// so either the withdrawal or the opening succeeds, and never both. The next opening deletes any
// notice that its member never came back to read.
//
// Members on one client that list the line at the same time share the listing.
type Double struct {
	client    *client.Client
	site      site
	newMember func(site) member

	busy   atomic.Bool // guards the rest
	member member      // nil between rounds
	done   bool        // Leave has been called, and was cut short
	lost   error
}

// A member takes part in one round, in one of the layouts.
type member interface {
	// enter is a step of [recipes.Rejoin]: it joins on one session, and waits for the round.
	enter(ctx context.Context, session *client.Session) (waited bool, err error)
	// ownNode returns the node that stands for the member, if it knows of one.
	ownNode() *client.Node
	// leave gives the node up, and waits for the others. It can be called again.
	leave(ctx context.Context) error
}

// A DoubleOption configures a Double.
type DoubleOption func(*Double)

// WithCuratorLayout uses the znodes of Curator's DistributedDoubleBarrier, so
// that Java members can take part. That layout is safe only with exactly n
// members, none of whom gives up, and beside Java for one round on a path.
//
// Every Go member on the path must use the option. Among Go members alone, a path serves any number
// of rounds. The layout has these weaknesses:
//
//   - A member that gives up deletes its node, but may have been counted. A Java member's node
//     stays, and still counts.
//   - A member whose session expires joins again, or gets [ErrLost] from Leave. If a whole round
//     has passed meanwhile, it waits for another.
//   - Nothing detects members that disagree on n. The smallest n opens the round.
//   - A Go member fails with [ErrIncompatible] if it comes after the opening, or finds a stale
//     "ready" node or a foreign child. A Java member passes, or counts the child.
//   - In versions of Curator after 5.4.0, a slow Java member can hang in enter if the others leave
//     at once.
func WithCuratorLayout() DoubleOption {
	return func(d *Double) { d.newMember = newCuratorMember }
}

// NewDouble returns a member of the barrier at path, whose rounds have n members
// each. It does no I/O. A bad path or n shows in Enter.
func NewDouble(c *client.Client, path string, n int, opts ...DoubleOption) *Double {
	d := &Double{client: c, site: site{c.Patient(), path, n}, newMember: newTicketMember}
	for _, opt := range opts {
		opt(d)
	}
	return d
}

// Enter waits until n members have come, through any outage once it has joined
// them. A member that comes after the first n waits for the next round.
//
// When ctx ends, Enter withdraws, for which it takes half a second at most. If
// the round has opened by then it returns nil. An error thus means that the
// member was not counted, unless it matches [client.ErrOutcomeUnknown].
// [WithCuratorLayout] promises neither this nor a next round to a latecomer.
//
// A member that is cut off until its session has expired, its round is over and
// another has opened cannot learn that it was counted, and waits as a new one.
//
// Until that later round opens, Enter returns nil for a member that was counted, even if its
// session has expired.
func (d *Double) Enter(ctx context.Context) error { return d.call(ctx, "enter barrier", d.enter) }

// Leave waits until every member of the round has called Leave or lost its
// session. If this member had lost its own, the error then matches [ErrLost].
//
// If ctx ends first, the member has left all the same. It may call Leave again
// to go on waiting, or Enter for the next round.
func (d *Double) Leave(ctx context.Context) error { return d.call(ctx, "leave barrier", d.leave) }

func (d *Double) call(ctx context.Context, op string, step func(context.Context) error) error {
	if !d.busy.CompareAndSwap(false, true) {
		return fail(op, d.site.path, ErrEntered)
	}
	defer d.busy.Store(false)
	stopwatch := hold.StartWait(d.site.client, client.RecipeDoubleBarrier, d.site.path)
	err := step(ctx)
	stopwatch.EndWait(ctx, err)
	return fail(op, d.site.path, err)
}

func (d *Double) enter(ctx context.Context) error {
	if n := d.site.count; n < 1 || n > MaxMembers {
		return fmt.Errorf("%w: %d is not from 1 to %d", ErrInvalidCount, n, MaxMembers)
	}
	if d.member != nil && !d.done {
		return ErrEntered
	}
	if err := errors.Join(client.ValidatePath(d.site.path), errs.FromContext(ctx)); err != nil {
		return err
	}
	d.member, d.done, d.lost = nil, false, nil
	m := d.newMember(d.site)
	if err := recipes.Rejoin(ctx, d.client, func(s *client.Session) (bool, error) { return m.enter(ctx, s) }); err != nil {
		return err
	}
	d.member = m
	return nil
}

func (d *Double) leave(ctx context.Context) error {
	if d.member == nil {
		return ErrNotEntered
	}
	if !d.done {
		d.done, d.lost = true, checkPlace(ctx, d.member.ownNode())
	}
	if err := d.member.leave(ctx); err != nil {
		return errors.Join(err, d.lost)
	}
	d.member = nil
	return d.lost
}

// checkPlace returns an error if the node is known to be gone. It asks the
// server, since a client that is cut off has not heard of its expiry.
func checkPlace(ctx context.Context, node *client.Node) error {
	cause := client.ErrSessionExpired
	if node != nil {
		switch exists, _, err := node.Session().Patient().Exists(ctx, node.Path()); {
		case err == nil && !exists:
			cause = client.ErrNodeDeleted
		case !errors.Is(err, client.ErrSessionExpired):
			return nil
		}
	}
	return fmt.Errorf("its place in the round is gone: %w: %w", ErrLost, cause)
}

// abandon is safe on a nil node.
func abandon(node *client.Node) {
	if node != nil {
		node.Abandon()
	}
}
