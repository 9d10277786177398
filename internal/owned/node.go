package owned

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// watchDelay spares a short hold the request that watches its node, and is well
// within the second in which a deletion must be noticed.
const watchDelay = 200 * time.Millisecond

// A naming says who has chosen a node's name, and so whether a later node can have it too.
type naming uint8

const (
	named  naming = iota // the user has, so it can
	random               // it has a UUID
	ticket               // it has a UUID, and the server's sequence number
)

type listener func(cause error)

// A Node is an ephemeral node that one session owns. Package client documents the
// methods that users see.
type Node struct {
	registry *Registry
	naming   naming
	ended    chan struct{}       // closed when err is set
	proving  *semaphore.Weighted // of a named node; see identity.go

	// These are fixed once the node has left the state creating.
	path    string
	czxid   int64
	receipt *Receipt       // with which a transaction has created it, if one has; and then:
	fences  []wire.Request // checks that fail once the path has another owner

	parent *container // if that was made for it and is to go after it; fixed before a user has the node

	// The registry's mutex guards the rest.
	state      state
	err        error         // how it has ended
	term       session.Term  // of the lease, in which it was secured; zero if it never was
	changed    chan struct{} // see nextChange
	listeners  map[*listener]struct{}
	watchTimer *time.Timer
	watch      *wire.Watch
}

func newNode(r *Registry, path string, kind naming) *Node {
	n := &Node{registry: r, naming: kind, path: path, ended: make(chan struct{})}
	if kind == named {
		n.proving = semaphore.NewWeighted(1)
	}
	return n
}

// Path returns the node's path.
func (n *Node) Path() string { return n.path }

// Czxid returns the transaction that created the node.
func (n *Node) Czxid() int64 { return n.czxid }

// Session returns the session that owns the node.
func (n *Node) Session() *session.Session { return n.registry.session }

// Done is closed when the node is lost or released.
func (n *Node) Done() <-chan struct{} { return n.ended }

// Err is nil while the node stands. It checks the lease against the clock itself,
// because the lease's timer fires late after a pause of the process.
func (n *Node) Err() error {
	r := n.registry
	r.mu.Lock()
	news := n.loseIfLapsed()
	err := n.err
	r.mu.Unlock()
	r.announce(news)
	return err
}

// loseIfLapsed is a step, and has the same duties.
func (n *Node) loseIfLapsed() []loss {
	if n.term == 0 || !n.state.stands() || n.Session().Lease().Lasts(n.term) {
		return nil
	}
	return n.step(invalidated, errs.ErrLeaseLapsed)
}

// OnLoss calls f when the node is lost, or at once if it has been. f must not block.
func (n *Node) OnLoss(f func(cause error)) (stop func()) {
	r, key := n.registry, (*listener)(&f)
	r.mu.Lock()
	err := n.err
	if err == nil {
		if n.listeners == nil {
			n.listeners = make(map[*listener]struct{})
		}
		n.listeners[key] = struct{}{}
	}
	r.mu.Unlock()
	if errors.Is(err, errs.ErrLost) {
		f(err)
	}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(n.listeners, key)
	}
}

// StartWork says that a function is about to run under the node, so that closing the client gives
// it time to stop. The caller must check Err after this, and call done when the function has returned.
func (n *Node) StartWork() (done func()) {
	r, returned := n.registry, make(chan struct{})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.working[returned] = struct{}{}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.working, returned)
		close(returned)
	}
}

// Secure makes the node fit to stand for a hold. It waits until the session is sure
// to outlive the next third of its timeout. From then on the node is lost before the
// server can expire it, and within a second if someone deletes it. A node that is not
// secured is sure to be lost only when its session ends.
func (n *Node) Secure(ctx context.Context) error {
	for {
		extended, err := n.trySecure()
		if extended == nil {
			return err
		}
		select {
		case <-extended:
		case <-n.ended:
		case <-ctx.Done():
			return fmt.Errorf("secure %q: %w", n.path, n.registry.background.Interruption(ctx))
		}
	}
}

// trySecure returns a channel to wait on if the lease is too short. It asks for the
// term under the registry's mutex, so a LeaseLapsed that ends this term sees the node.
func (n *Node) trySecure() (extended <-chan struct{}, err error) {
	r := n.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	if n.err != nil || n.term != 0 {
		return nil, n.err
	}
	r.renewFor(n)
	if n.term, extended = r.session.Lease().Grant(); extended == nil {
		r.secured[n] = struct{}{}
		n.watchTimer = time.AfterFunc(watchDelay, n.startWatching)
	}
	return extended, nil
}

// startWatching reads the node with a watch, and again each time that this fires for
// another reason than a deletion, such as a lost connection. The read goes ahead of other
// calls, so that a busy client notices a deletion soon too.
func (n *Node) startWatching() {
	r := n.registry
	if n.Err() != nil {
		return
	}
	r.session.Go(func() {
		reply, err := r.background.Send(r.session.Context(), wire.Request{Op: wire.Get, Path: n.path, Watch: true, Priority: wire.Ahead})
		if err == nil && reply.Stat.Czxid != n.czxid { // A later node has the path.
			err = wire.ErrNoNode
		}
		if err != nil {
			reply.Watch.Stop()
			n.CheckFailed(err)
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		n.watch = reply.Watch
		if n.err != nil { // The node has ended meanwhile.
			n.stopWatching()
			return
		}
		context.AfterFunc(reply.Watch.Fired(), func() {
			if reply.Watch.Deleted() {
				n.apply(foundDeleted, nil)
			} else {
				n.startWatching()
			}
		})
	})
}

// stopWatching needs the registry's mutex.
func (n *Node) stopWatching() {
	if n.watchTimer != nil {
		n.watchTimer.Stop()
	}
	n.watch.Stop()
}

// CheckFailed ends the node because a request about it has failed. A node that the
// client may no longer read is lost too, as nothing would tell of its deletion.
func (n *Node) CheckFailed(err error) {
	if errors.Is(err, wire.ErrNoNode) {
		n.apply(foundDeleted, nil)
	} else {
		n.apply(invalidated, err)
	}
}

// guardErr is Err for a guarded write, to which a release is a loss too.
func (n *Node) guardErr() error {
	err := n.Err()
	if errors.Is(err, errs.ErrReleased) {
		return n.lostError(err)
	}
	return err
}
