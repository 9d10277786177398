package barrier

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/sequence"
	"github.com/zkdocent/docent/recipes"
)

const (
	// waiting is the version of a ticket until its round opens.
	waiting int32 = 0

	// withdrawalTime is how long Enter outlasts its context.
	withdrawalTime = 500 * time.Millisecond
)

// A ticketMember follows the default layout.
//
// Members take sequential tickets. A round opens in one transaction that raises
// the version of the first n tickets from zero. A member withdraws by deleting
// its ticket at version zero, so only one of the two can succeed. Nor can a round
// open while a ticket of the last one stands.
//
// Each member watches the ticket ahead, so it learns when it is first. The first
// watches the whole line and opens the round. So does one that finds itself nth,
// lest a first who is cut off hold the others up.
//
// The transaction also leaves each member a persistent notice, which the member
// deletes when it has read it. So one whose session expires before it has looked
// still learns that it was counted, and does not wait for a round that is over.
// The next opening deletes the notices that nobody came back for.
type ticketMember struct {
	site
	id    string
	node  *client.Node
	round map[string]bool // the names of its tickets, once it has opened

	joined bool // it has seen the line
}

func newTicketMember(s site) member { return &ticketMember{site: s, id: rand.Text()} }

func (m *ticketMember) place() *client.Node { return m.node }

func (m *ticketMember) enter(ctx context.Context, session *client.Session) (waited bool, err error) {
	// A ticket counts as soon as it exists. So its creation and its withdrawal are seen
	// through, for a while even if ctx has ended.
	lingering, cancel := linger(ctx, withdrawalTime)
	defer cancel()
	m.node, _, err = session.Patient().CreateTicket(lingering, m.path, ticketMarker(m.id, m.count), nil)
	if err == nil {
		err = recipes.Until(ctx, m.check)
	} else if !errs.IsAny(err, client.ErrSessionExpired, client.ErrClosed) && lingering.Err() == nil { // it was refused
		return false, err
	}

	unsettled := m.settle(lingering, err != nil)
	if m.round != nil {
		return true, nil
	}
	abandon(m.node)
	switch ended := errs.FromContext(ctx); {
	case unsettled != nil && (ended != nil || errors.Is(unsettled, client.ErrClosed)):
		return true, errors.Join(ended, fmt.Errorf("withdraw: %w", client.ErrOutcomeUnknown), errs.Ignore(unsettled, context.Canceled))
	case unsettled != nil:
		return true, unsettled
	default: // with no error its round had opened, and is so long over that its notice is gone
		return true, cmp.Or(ended, err, client.ErrNodeDeleted)
	}
}

// check returns no watches once the round has opened.
func (m *ticketMember) check(ctx context.Context) (watches []*client.Watch, err error) {
	session := m.node.Session().Patient()
	_, stat, own, err := session.GetW(ctx, m.node.Path())
	if errors.Is(err, client.ErrNoNode) {
		return nil, client.ErrNodeDeleted
	}
	if err != nil || stat.Version != waiting {
		own.Stop()
		return nil, err
	}
	// This shows a Curator member that has come later and counted the tickets.
	counted, _, ready, err := session.ExistsW(ctx, m.child(readyName))
	if watches = []*client.Watch{own, ready}; err != nil {
		return watches, err
	}
	names, err := m.list(ctx)
	if err == nil && (counted || !m.joined) { // else the other came later, and may yet withdraw
		err = m.refuseStrangers(ctx, names)
	}
	if err != nil {
		return watches, err
	}
	m.joined = true
	line, ahead, err := m.lineUp(names)
	if err != nil {
		return watches, err
	}
	if ahead != 0 && ahead != m.count-1 {
		predecessor, err := m.client.WatchNodes(ctx, m.child(line[ahead-1].name))
		return append(watches, predecessor...), err
	}

	names, _, children, err := session.ChildrenW(ctx, m.path)
	if watches = append(watches, children); err != nil {
		return watches, errs.Ignore(err, client.ErrNoNode) // then its own watch has fired
	}
	if line, _, err = m.lineUp(names); err == nil && len(line) >= m.count {
		err = m.open(ctx, line[:m.count], names)
	}
	return watches, err
}

func (m *ticketMember) refuseStrangers(ctx context.Context, names []string) error {
	if i := slices.IndexFunc(names, isCuratorMember); i >= 0 {
		return fmt.Errorf("%w: %q is a member in Curator's layout (see WithCuratorLayout)", ErrIncompatible, names[i])
	}
	return recipes.RefuseForeign(ctx, m.client, m.path, slices.DeleteFunc(slices.Clone(names), ticketPattern.MatchString))
}

// lineUp returns the tickets, and how many are ahead of the member's own. It
// leaves out those of latecomers with another count, who withdraw.
func (m *ticketMember) lineUp(names []string) (line []ticket, ahead int, err error) {
	line = parseTickets(names)
	isOwn := func(t ticket) bool { return t.name == path.Base(m.node.Path()) }
	switch own := slices.IndexFunc(line, isOwn); {
	case own < 0:
		return nil, 0, client.ErrNodeDeleted
	case line[own].number < 0 || line[own].number >= sequence.Last:
		return nil, 0, ErrSequenceExhausted
	case line[0].count != m.count:
		return nil, 0, fmt.Errorf("%w: this one has %d, and the first has %d", ErrCountMismatch, m.count, line[0].count)
	}
	line = slices.DeleteFunc(line, func(t ticket) bool { return t.count != m.count })
	return line, slices.IndexFunc(line, isOwn), nil
}

// open does nothing if the line has changed, has a ticket of the last round, or
// has two of one member. Each of these ends with a change to the children.
func (m *ticketMember) open(ctx context.Context, line []ticket, names []string) error {
	if err := m.refuseStrangers(ctx, names); err != nil {
		return err
	}
	last := strconv.AppendInt(nil, line[len(line)-1].number, 10)
	var ops []client.Op
	for _, t := range line {
		ops = append(ops, client.SetOp(m.child(t.name), nil, waiting), client.CreateOp(m.child(noticeName(t.id)), last))
	}
	for _, name := range names {
		if noticePattern.MatchString(name) {
			ops = append(ops, client.DeleteOp(m.child(name), client.AnyVersion))
		}
	}
	return m.commit(ctx, ops)
}

// settle sets m.round if the member has been counted. With withdraw, it first
// makes sure that otherwise it never will be.
func (m *ticketMember) settle(ctx context.Context, withdraw bool) error {
	if withdraw {
		if err := m.withdraw(ctx); err != nil {
			return err
		}
	}
	names, err := m.list(ctx)
	if err != nil || !slices.Contains(names, noticeName(m.id)) {
		return err
	}
	notice, _, err := m.client.Get(ctx, m.child(noticeName(m.id)))
	if err != nil {
		return errs.Ignore(err, client.ErrNoNode)
	}
	last, err := strconv.ParseInt(string(notice), 10, 64)
	if err != nil {
		return fmt.Errorf("read %q: %w", noticeName(m.id), err)
	}
	m.round = make(map[string]bool)
	for _, t := range parseTickets(names) {
		if t.count == m.count && t.number <= last {
			m.round[t.name] = true
		}
	}
	_ = m.remove(ctx, noticeName(m.id), client.AnyVersion) // or else the next opening does
	return nil
}

// withdraw goes by id, since a session that the client has given up may still
// have a ticket, whose name a lost reply kept from it.
func (m *ticketMember) withdraw(ctx context.Context) error {
	names, err := m.list(ctx)
	for _, t := range parseTickets(names) {
		if t.id == m.id && err == nil {
			err = errs.Ignore(m.remove(ctx, t.name, waiting), client.ErrBadVersion)
		}
	}
	return err
}

func (m *ticketMember) leave(ctx context.Context) error {
	abandon(m.node)
	return m.awaitDepartures(ctx, func(names []string) (last string) {
		for _, name := range names {
			if m.round[name] {
				last = max(last, name)
			}
		}
		return last
	})
}

// linger returns a context that ends a while after ctx.
func linger(ctx context.Context, while time.Duration) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(while, cancel) })
	return lingering, func() {
		stop()
		cancel()
	}
}
