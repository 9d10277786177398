package line

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/hold"
	"github.com/zkdocent/docent/internal/blocks/znodes"
)

// ErrOutOfOrder is documented in package lock.
var ErrOutOfOrder = errors.New("waiting out of order could deadlock")

// A Multi grants one hold on several paths, or on none. It goes through their lines in sorted order,
// so that callers cannot wait for each other in a circle. It keeps no state of its own, and is safe
// for concurrent use.
type Multi struct {
	contest hold.Contest
	lines   []*Line
}

// NewMulti does no I/O. A list that is empty, repeats a path or has one under
// another shows in the first call, as [client.ErrBadArguments].
func NewMulti(c *client.Client, paths []string, rule znodes.Rule, opts ...hold.Option) *Multi {
	paths = slices.Sorted(slices.Values(paths))
	m := new(Multi)
	m.contest = hold.Contest{
		Client:  c,
		Recipe:  rule.Recipe,
		Path:    strings.Join(paths, ", "),
		Options: hold.Options{}.With(opts),
		Invalid: cmp.Or(checkApart(paths), rule.Check()),
		Reenter: m.reenter,
		Attempt: m.attempt,
	}
	for _, p := range paths {
		m.lines = append(m.lines, New(c, p, rule))
	}
	return m
}

// checkApart needs sorted paths, in which an ancestor comes first.
func checkApart(paths []string) error {
	if len(paths) == 0 {
		return fmt.Errorf("%w: the list of paths is empty", client.ErrBadArguments)
	}
	seen := make(map[string]bool, len(paths))
	for _, p := range paths {
		if err := client.ValidatePath(p); err != nil {
			return err
		}
		if seen[p] {
			return fmt.Errorf("%w: %q is listed twice", client.ErrBadArguments, p)
		}
		dir := p
		for dir != "/" {
			dir = path.Dir(dir)
			if seen[dir] {
				return fmt.Errorf("%w: %q is under %q", client.ErrBadArguments, p, dir)
			}
		}
		seen[p] = true
	}
	return nil
}

// Contest returns what acquires holds on all the paths.
func (m *Multi) Contest() *hold.Contest { return &m.contest }

// HoldFrom returns the innermost unreleased hold on all the paths that ctx descends from, or nil.
func (m *Multi) HoldFrom(ctx context.Context) *hold.Hold {
	for h := range hold.Enclosing(ctx) {
		missing := func(l *Line) bool { return !slices.ContainsFunc(h.Shares(), l.satisfies) }
		if m.contest.Invalid == nil && !slices.ContainsFunc(m.lines, missing) {
			return h
		}
	}
	return nil
}

// Contenders returns those of each path, in sorted order.
func (m *Multi) Contenders(ctx context.Context) (all []znodes.Contender, _ error) {
	if m.contest.Invalid != nil {
		return nil, &client.Error{Op: "list contenders of", Path: m.contest.Path, Err: m.contest.Invalid}
	}
	for _, l := range m.lines {
		contenders, err := l.Contenders(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, contenders...)
	}
	return all, nil
}

// reenter returns shares only if ctx owns every path.
func (m *Multi) reenter(ctx context.Context) (shares []hold.Share, _ error) {
	for _, l := range m.lines {
		s, err := l.reenter(ctx)
		if s == nil {
			_ = hold.LeaveAll(shares) // Nothing has run under them, so their loss would not matter.
			return nil, err
		}
		shares = append(shares, s...)
	}
	return shares, nil
}

// attempt takes the paths in order, and gives them all up if one of them is lost meanwhile.
func (m *Multi) attempt(ctx context.Context, bid hold.Bid) (shares []hold.Share, placed bool, _ error) {
	a := multiAttempt{bid: bid}
	for _, l := range m.lines {
		for range l.sharesIn(ctx) {
			a.lastOwned = l.path
		}
	}
	if bid.Wait && a.lastOwned == "" { // Two bids that do not wait could each turn the other away.
		a.joined = m.joinAll(ctx, bid)
	}
	defer func() { withdrawAll(a.joined) }()

	intact, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	for _, l := range m.lines {
		s, err := a.take(intact, l)
		if err != nil {
			if intact.Err() != nil && ctx.Err() == nil {
				err = context.Cause(intact)
			}
			_ = hold.LeaveAll(shares) // Nothing has run under them, so their loss would not matter.
			return nil, a.placed, fmt.Errorf("at %q: %w", l.path, err)
		}
		shares = append(shares, s...)
		a.bid = bid.Placed()
		a.placed = true
		stop := s[0].Node().OnLoss(lose)
		defer stop()
	}
	return shares, true, nil
}

// A multiAttempt is one pass through the lines of a Multi.
type multiAttempt struct {
	bid       hold.Bid
	lastOwned string    // the last of the paths that the caller's context owns already, if any
	joined    []joining // the tickets for the next lines, which were taken in advance
	placed    bool      // it has had a place in some line
}

// take wins the next line: with the ticket that it took in advance, by re-entry, or with a new ticket.
func (a *multiAttempt) take(ctx context.Context, l *Line) ([]hold.Share, error) {
	if len(a.joined) > 0 {
		next := a.joined[0]
		a.joined = a.joined[1:]
		if next.err != nil {
			return nil, next.err
		}
		a.placed = true
		return l.win(ctx, next.waiter)
	}
	if shares, err := l.reenter(ctx); shares != nil || err != nil {
		return shares, err
	}

	// To wait for a path while holding a later one could deadlock, so such a path is only tried.
	bid := a.bid
	outOfOrder := bid.Wait && l.path < a.lastOwned
	if outOfOrder {
		bid.Wait = false
	}
	shares, placed, err := l.attempt(ctx, bid)
	a.placed = a.placed || placed
	if outOfOrder && errors.Is(err, hold.ErrHeld) {
		err = fmt.Errorf("%w, and the caller holds %q: %w", err, a.lastOwned, ErrOutOfOrder)
	}
	return shares, err
}

// A joining is the outcome of [Line.join].
type joining struct {
	waiter *waiter
	err    error
}

// joinAll takes a ticket on every path at once, so that free paths cost one round trip
// together. It keeps them as far as the first path that is not free, and withdraws the rest.
// So whoever waits has no ticket on a later path, and no circle can form.
func (m *Multi) joinAll(ctx context.Context, bid hold.Bid) []joining {
	all := make([]joining, len(m.lines))
	var joins sync.WaitGroup
	for i, l := range m.lines {
		joins.Go(func() { all[i].waiter, all[i].err = l.join(ctx, bid) })
	}
	joins.Wait()
	if i := slices.IndexFunc(all, func(j joining) bool { return j.err != nil || !j.waiter.isFree() }); i >= 0 {
		withdrawAll(all[i+1:])
		return all[:i+1]
	}
	return all
}

func withdrawAll(joined []joining) {
	for _, j := range joined {
		if j.err == nil {
			j.waiter.withdraw()
		}
	}
}
