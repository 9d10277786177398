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

	"golang.org/x/sync/errgroup"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/line"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/linger"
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
	id      string
	node    *client.Node // its present ticket; nil if the create has failed
	tickets int          // how many it has asked for, through all its sessions
	role    role
	joined  bool // it has checked once that no other recipe was there before it

	// Once its round has opened, these say who is in it.
	round *roster // from after the opening
	last  int64   // the number of the round's last ticket
}

// A role is what a waiting member does, by where it stood when it last looked.
type role uint8

const (
	follower role = iota // It watches the ticket ahead.
	opener               // It is first or nth, so it watches the whole line and opens the round.
)

func newTicketMember(s site) member { return &ticketMember{site: s, id: rand.Text()} }

func (m *ticketMember) ownNode() *client.Node { return m.node }

// enter takes a ticket and waits for its round. If the wait fails, it withdraws. Either way it ends by
// looking for its notice, since a round may have counted it at the last moment.
func (m *ticketMember) enter(ctx context.Context, session *client.Session) (waited bool, _ error) {
	// A ticket counts as soon as it exists. So its creation and its withdrawal are seen
	// through, for a while even if ctx has ended.
	lingering, cancel := linger.After(ctx, withdrawalTime)
	defer cancel()

	var opened *roster
	err := m.takeTicket(lingering, session)
	if err == nil {
		opened, err = m.awaitOpening(ctx)
	} else if lingering.Err() == nil && !errs.IsAny(err, client.ErrSessionExpired, client.ErrClosed) {
		return false, err // The server has refused the ticket, so there is nothing to withdraw.
	}

	var unsettled error
	if err == nil {
		unsettled = m.readNotice(lingering, opened)
	} else {
		unsettled = m.withdraw(lingering)
	}
	if m.round != nil {
		return true, nil
	}
	abandon(m.node)
	return true, whyNotCounted(ctx, err, unsettled)
}

// whyNotCounted returns the error of a member that has found no notice. It takes the error of the
// wait, and that of finding out whether the member was counted.
func whyNotCounted(ctx context.Context, waitErr, unsettled error) error {
	ended := errs.FromContext(ctx)
	switch {
	case unsettled == nil:
		// If there is no error at all, its round had opened, and is so long over that the notice is gone.
		return cmp.Or(ended, waitErr, client.ErrNodeDeleted)
	case ended != nil, errors.Is(unsettled, client.ErrClosed):
		return errors.Join(ended, fmt.Errorf("withdraw: %w", client.ErrOutcomeUnknown), errs.Ignore(unsettled, context.Canceled))
	default:
		return unsettled
	}
}

func (m *ticketMember) takeTicket(ctx context.Context, session *client.Session) (err error) {
	m.tickets++
	m.role = follower
	m.node, _, err = calls.CreateTicket(ctx, session.Patient(), calls.Ticket{Dir: m.path, Marker: ticketMarker(m.id, m.count)})
	return err
}

// awaitOpening waits until the member's ticket has been raised. It returns a roster that shows the
// member's notice, if it has happened to read one.
func (m *ticketMember) awaitOpening(ctx context.Context) (opened *roster, err error) {
	err = recipes.Until(ctx, func(ctx context.Context) ([]*client.Watch, error) {
		s := m.survey(ctx)
		if s.ownErr == nil && s.ownVersion == waiting {
			more, err := m.act(ctx, s)
			return append(s.watches, more...), err
		}
		calls.StopAll(s.watches...)
		if s.err == nil && s.roster.has(noticeName(m.id)) {
			opened = s.roster
		}
		return nil, s.ownErr
	})
	return opened, err
}

// A survey is what a waiting member reads each time that it wakes.
type survey struct {
	ownVersion int32
	ownErr     error

	roster       *roster
	curatorReady bool  // a member in Curator's layout has come later, and has counted the tickets as its own
	err          error // of the reads of those two

	watches []*client.Watch
}

// survey makes its three reads side by side, so they take one round trip.
func (m *ticketMember) survey(ctx context.Context) (s survey) {
	session := m.node.Session().Patient()
	var reads errgroup.Group
	var ready, children *client.Watch
	reads.Go(func() (err error) {
		s.curatorReady, _, ready, err = session.ExistsW(ctx, m.child(readyName))
		return err
	})
	reads.Go(func() (err error) {
		if m.role == follower {
			s.roster, err = m.list(ctx)
			return err
		}
		var names []string
		names, _, children, err = session.ChildrenW(ctx, m.path)
		s.roster = newRoster(names)
		return errs.Ignore(err, client.ErrNoNode)
	})
	_, stat, own, err := session.GetW(ctx, m.node.Path())
	if errors.Is(err, client.ErrNoNode) {
		err = client.ErrNodeDeleted
	}
	s.err = reads.Wait()
	s.ownVersion = stat.Version
	s.ownErr = err
	s.watches = []*client.Watch{own, ready}
	if m.role == opener {
		s.watches = append(s.watches, children)
	}
	return s
}

// act does what the member's position calls for, and returns any further watches to wait on.
func (m *ticketMember) act(ctx context.Context, s survey) ([]*client.Watch, error) {
	r, err := m.checkCompany(ctx, s)
	if err != nil {
		return nil, err
	}
	ahead, err := m.position(r)
	if err != nil {
		return nil, err
	}
	if ahead != 0 && ahead != m.count-1 {
		m.role = follower
		return calls.WatchNodes(ctx, m.client, m.child(r.line[ahead-1].name))
	}

	var watches []*client.Watch
	if m.role != opener {
		m.role = opener
		watches = append(watches, again.Now()) // The survey has set no watch on the line, so another must.
	}
	if len(r.line) >= m.count {
		err = m.open(ctx, r)
	}
	return watches, err
}

// checkCompany fails if another recipe was there before the member, or has counted its ticket. One
// that has only come later may yet withdraw. It returns the roster to go on with.
func (m *ticketMember) checkCompany(ctx context.Context, s survey) (*roster, error) {
	r, err := s.roster, s.err
	if err == nil && s.curatorReady {
		r, err = m.list(ctx) // The survey's roster may be older than that member.
	}
	if err == nil && (s.curatorReady || !m.joined) {
		err = m.refuseStrangers(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	m.joined = true
	return r, nil
}

func (m *ticketMember) refuseStrangers(ctx context.Context, r *roster) error {
	if i := slices.IndexFunc(r.others, isCuratorMember); i >= 0 {
		return fmt.Errorf("%w: %q is a member in Curator's layout (see WithCuratorLayout)", ErrIncompatible, r.others[i])
	}
	return line.RefuseForeign(ctx, m.client, m.path, r.others)
}

// position returns how many tickets of the line are ahead of the member's own.
func (m *ticketMember) position(r *roster) (ahead int, _ error) {
	own, listed := r.tickets[path.Base(m.node.Path())]
	switch {
	case !listed:
		return 0, client.ErrNodeDeleted
	case own.number < 0 || own.number >= sequence.Last:
		return 0, ErrSequenceExhausted
	case r.line[0].count != m.count:
		return 0, fmt.Errorf("%w: this one has %d, and the first has %d", ErrCountMismatch, m.count, r.line[0].count)
	}
	ahead, _ = slices.BinarySearchFunc(r.line, own, byArrival)
	return ahead, nil
}

// open does nothing if the line has changed, has a ticket of the last round, or
// has two of one member. Each of these ends with a change to the children.
func (m *ticketMember) open(ctx context.Context, r *roster) error {
	if err := m.refuseStrangers(ctx, r); err != nil {
		return err
	}
	members := r.line[:m.count]
	last := strconv.AppendInt(nil, members[len(members)-1].number, 10)
	var ops []client.Op
	for _, t := range members {
		ops = append(ops, client.SetOp(m.child(t.name), nil, waiting), client.CreateOp(m.child(noticeName(t.id)), last))
	}
	for _, name := range r.others {
		if noticePattern.MatchString(name) {
			ops = append(ops, client.DeleteOp(m.child(name), client.AnyVersion))
		}
	}
	return m.commit(ctx, ops)
}

// withdraw makes sure that the member will never be counted, unless it has been. Then it reads its notice.
func (m *ticketMember) withdraw(ctx context.Context) error {
	if m.tickets == 1 && m.node != nil {
		if err := m.client.Delete(ctx, m.node.Path(), waiting); err == nil {
			return nil // Its only ticket was never raised, so there is no notice to look for.
		}
	}
	// A session that the client has given up may still have a ticket, whose name a lost reply kept
	// from the member. So it goes by its id.
	r, err := m.list(ctx)
	if err != nil {
		return err
	}
	for _, t := range r.tickets {
		if t.id != m.id {
			continue
		}
		err := m.remove(ctx, t.name, waiting)
		if err != nil && !errors.Is(err, client.ErrBadVersion) {
			return err
		}
	}
	return m.readNotice(ctx, nil)
}

// readNotice sets m.round if the member has been counted. It lists the line, unless it is given a
// roster that shows the notice.
func (m *ticketMember) readNotice(ctx context.Context, r *roster) (err error) {
	name := noticeName(m.id)
	if r == nil {
		r, err = m.list(ctx)
		if err != nil || !r.has(name) {
			return err
		}
	}
	notice, _, err := m.client.Get(ctx, m.child(name))
	if err != nil {
		return errs.Ignore(err, client.ErrNoNode)
	}
	m.last, err = strconv.ParseInt(string(notice), 10, 64)
	if err != nil {
		return fmt.Errorf("read %q: %w", name, err)
	}
	m.round = r
	_ = m.remove(ctx, name, client.AnyVersion) // If this fails, the next opening deletes the notice.
	return nil
}

// leave waits for the others in the order of their names, which is random. So it looks only
// a few times, whatever the order in which they leave.
func (m *ticketMember) leave(ctx context.Context) error {
	abandon(m.node)
	return m.awaitDepartures(ctx, func(r *roster) string {
		for _, name := range slices.Backward(r.names) {
			if t, ok := m.round.tickets[name]; ok && t.count == m.count && t.number <= m.last {
				return name
			}
		}
		return ""
	})
}
