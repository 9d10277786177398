package lock

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"sync"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/hold"
	"github.com/zkdocent/docent/internal/blocks/line"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
)

// A pool is the znodes of one semaphore, and the protocol of Curator's InterProcessSemaphoreV2 on
// them. A caller goes through these steps:
//
//  1. enterGate queues at an inner mutex, the gate.
//  2. createPermit adds the caller's permit. Only the caller that has the gate can add one, so the
//     count can only fall from here on.
//  3. awaitRoom waits until there are no more permits than the limit allows.
//  4. checkAlone makes sure that no other recipe is using the path.
//  5. The caller leaves the gate to the next.
//
// gate.go has the first step, and limit.go has the two kinds of limit.
type pool struct {
	client *client.Client
	path   string
	limit  limit
}

// A poolKey says all that a read of a pool depends on, so that its callers can share that.
type poolKey struct {
	path  string
	limit limit
}

func (p pool) key() poolKey { return poolKey{p.path, p.limit} }

func (p pool) permitsDir() string { return path.Join(p.path, znodes.PermitsDir) }

func (p pool) gateDir() string { return path.Join(p.path, znodes.GateDir) }

func (p pool) fail(op string, err error) error {
	return &client.Error{Op: op, Path: p.path, Err: err}
}

// attempt is the [recipes.Protocol].
func (p pool) attempt(ctx context.Context, bid recipes.Bid) (*client.Node, error) {
	p.client = bid.Session.Client()
	gate, err := p.enterGate(ctx, bid)
	if err != nil {
		return nil, err
	}
	if bid.Wait { // The caller has a place in line now, so it outlasts any outage.
		p.client = p.client.Patient()
	}

	// Losing the gate must end the wait, or two waiting permits would count each other.
	inside, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(gate.Context(), cancel)
	defer stop()

	permit, err := p.takePermit(inside, bid, gate)
	if err != nil {
		// Release waits for the server. By then the withdrawn permit is gone too, and turns nobody away.
		if lost := gate.Release(); lost != nil {
			return nil, errors.Join(lost, ctx.Err())
		}
		return nil, err
	}
	// The delete need not keep its order, since even an attempt that does not wait queues at the gate.
	if lost := (*hold.Hold)(gate).Discard(); lost != nil {
		permit.Abandon()
		return nil, errors.Join(lost, ctx.Err())
	}
	return permit, nil
}

// takePermit runs inside the gate. After an error the permit is gone, or will go.
func (p pool) takePermit(ctx context.Context, bid recipes.Bid, gate *Hold) (*client.Node, error) {
	if !bid.Wait { // This looks first, since a permit that it had to withdraw would turn other attempts away.
		if _, err := p.checkRoom(ctx); err != nil {
			return nil, err
		}
	}
	session, err := p.client.Session(ctx) // The gate may have been won in a later session than the bid's.
	if err != nil {
		return nil, err
	}
	permit, reads, err := p.createPermit(ctx, session, bid, gate)
	if err != nil {
		return nil, err
	}
	a := applicant{pool: p, session: session, permit: permit, waits: bid.Wait}
	if err := a.awaitAdmission(ctx, reads); err != nil {
		permit.Abandon()
		return nil, err
	}
	return permit, nil
}

// createPermit also sends the reads that the next two steps need, so a free permit costs no further
// round trip. They go behind the create, and so are no older than the permit.
func (p pool) createPermit(ctx context.Context, session *client.Session, bid recipes.Bid, gate *Hold) (*client.Node, calls.Reads, error) {
	ticket := calls.Ticket{
		Dir:    p.permitsDir(),
		Marker: p.limit.permitMarker(gate),
		Data:   bid.Data,
		List:   []string{p.permitsDir(), p.path},
	}
	if p.limit.live() {
		ticket.Get = []string{p.limit.counter}
	}
	return calls.CreateTicket(ctx, session, ticket)
}

// checkAlone looks for another recipe's tickets. That recipe looks for permits
// once it has a ticket, so whichever comes second sees the other.
func (p pool) checkAlone(ctx context.Context) error {
	names, err := calls.Names(ctx, p.client, p.path)
	if err != nil {
		return err
	}
	return p.refuseRivals(ctx, names)
}

// refuseRivals needs the children of the semaphore's path.
func (p pool) refuseRivals(ctx context.Context, names []string) error {
	for _, name := range names {
		if _, ok := znodes.ParseTicket(name); ok {
			return znodes.Incompatible(name)
		}
	}
	return line.RefuseForeign(ctx, p.client, p.path, names)
}

// An applicant is a caller inside the gate, whose permit does not hold yet.
type applicant struct {
	pool
	session *client.Session
	permit  *client.Node
	waits   bool
}

// awaitAdmission goes by the reads that came with the create if they admit the permit.
func (a applicant) awaitAdmission(ctx context.Context, reads calls.Reads) error {
	permits, permitsListed := reads[a.permitsDir()]
	siblings, siblingsListed := reads[a.path]
	n, limitKnown := a.limit.among(reads)
	if permitsListed && siblingsListed && limitKnown {
		admitted, err := a.isAdmitted(ctx, permits.Children, n)
		if err != nil {
			return err
		}
		if admitted {
			return a.refuseRivals(ctx, siblings.Children)
		}
	}
	if err := a.awaitRoom(ctx); err != nil {
		return errs.OnTimeout(err, ErrHeld)
	}
	return a.checkAlone(ctx)
}

// isAdmitted reports whether a listing shows the permit among no more than n.
func (a applicant) isAdmitted(ctx context.Context, names []string, n int) (bool, error) {
	if !slices.Contains(names, path.Base(a.permit.Path())) {
		return false, client.ErrNodeDeleted
	}
	count, others, err := a.limit.countPermits(names)
	switch {
	case err != nil:
		return false, err
	case count > n && !a.waits:
		return false, ErrHeld
	}
	return count <= n, line.RefuseForeign(ctx, a.client, a.permitsDir(), others)
}

// awaitRoom watches the permits and a live limit until the permit is admitted.
func (a applicant) awaitRoom(ctx context.Context) error {
	return recipes.Until(ctx, func(ctx context.Context) ([]*client.Watch, error) {
		var (
			listing sync.WaitGroup
			names   []string
			permits *client.Watch
			listErr error
		)
		// The two reads run side by side, to share a round trip.
		listing.Go(func() { names, _, permits, listErr = a.session.ChildrenW(ctx, a.permitsDir()) })
		n, counter, err := a.limit.watch(ctx, a.session)
		listing.Wait()
		watches := []*client.Watch{permits}
		if counter != nil {
			watches = append(watches, counter)
		}
		if err := cmp.Or(errs.Ignore(listErr, client.ErrNoNode), err); err != nil {
			return watches, err
		}
		// The limit may have been lowered after it was read, and a permit released before the
		// listing. The two would show room that never was. The counter's watch has then fired.
		if counter != nil && counter.Fired() {
			return watches, nil
		}
		if admitted, err := a.isAdmitted(ctx, names, n); !admitted || err != nil {
			return watches, err
		}
		calls.StopAll(watches...)
		return nil, nil
	})
}
