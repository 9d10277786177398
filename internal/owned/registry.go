package owned

import (
	"context"
	"errors"
	"sync"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// A Registry has the nodes of one session. It is that session's [session.Owner], or
// is embedded in it.
type Registry struct {
	session    *session.Session
	background session.Caller // for work that outlasts any outage, until the session ends
	receipts   receiptPool

	// mu guards the maps, and the state of every Node in them.
	mu      sync.Mutex
	nodes   map[string]*Node           // by path, from creating until deleted or gone
	renewed map[*Node]struct{}         // standing nodes that the lease is kept up for
	secured map[*Node]struct{}         // those of them that are lost when it lapses
	working map[chan struct{}]struct{} // has a channel for each function that runs under a hold, which is closed when that returns
}

// NewRegistry returns the registry for a new session.
func NewRegistry(s *session.Session) *Registry {
	r := &Registry{
		session: s, background: s.Caller().Patient(),
		nodes: make(map[string]*Node), renewed: make(map[*Node]struct{}), secured: make(map[*Node]struct{}),
		working: make(map[chan struct{}]struct{}),
	}
	r.receipts.init(r)
	return r
}

func registryOf(s *session.Session) *Registry {
	return s.Owner().(interface{ registry() *Registry }).registry()
}

func (r *Registry) registry() *Registry { return r }

// reserve returns a node in the state creating. A session has one node at a path, so
// reserve first waits until it is clear what becomes of one that is being created or
// deleted there.
func (r *Registry) reserve(ctx context.Context, path string, kind naming) (*Node, error) {
	for {
		n, busy, err := r.tryReserve(path, kind)
		if busy == nil {
			return n, err
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return nil, r.background.Interruption(ctx)
		}
	}
}

// tryReserve returns a node, a channel to wait on before the next try, or an error.
func (r *Registry) tryReserve(path string, kind naming) (n *Node, busy <-chan struct{}, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.session.Err(); err != nil {
		return nil, nil, err
	}
	switch other := r.nodes[path]; {
	case other == nil:
	case other.state == creating, other.state == deleting:
		return nil, other.nextChange(), nil
	default:
		return nil, nil, wire.ErrNodeExists
	}
	n = newNode(r, path, kind)
	r.nodes[path] = n
	return n, nil, nil
}

// confirm records that a reserved node exists. A ticket has its full name only now.
func (r *Registry) confirm(n *Node, path string, czxid int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.nodes, n.path)
	n.path, n.czxid = path, czxid
	r.nodes[path] = n
	n.step(created, nil)
	if ended := r.session.Err(); ended != nil { // SessionEnded may have run while the node was still being created.
		n.step(invalidated, ended) // The node has no listener yet, so there is nobody to tell.
	} else if n.naming == ticket { // The lease is kept up from now on, so that it is ready when the ticket reaches the front.
		r.renewFor(n)
	}
}

// renewFor needs r.mu.
func (r *Registry) renewFor(n *Node) {
	r.renewed[n] = struct{}{}
	r.session.Lease().Want()
}

// NodeToRenew implements [session.Owner].
func (r *Registry) NodeToRenew() session.Node {
	r.mu.Lock()
	defer r.mu.Unlock()
	for n := range r.renewed {
		if n.state != missing {
			return n
		}
	}
	return nil
}

// HasHolds implements [session.Owner].
func (r *Registry) HasHolds() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.secured) > 0
}

// LeaseLapsed loses the nodes that were secured in a term that has ended.
func (r *Registry) LeaseLapsed() {
	var news []loss
	r.mu.Lock()
	for n := range r.secured {
		news = append(news, n.loseIfLapsed()...)
	}
	r.mu.Unlock()
	r.announce(news)
}

// SessionEnded loses every node.
func (r *Registry) SessionEnded(cause error) {
	var news []loss
	r.mu.Lock()
	for _, n := range r.nodes {
		news = append(news, n.step(invalidated, cause)...)
	}
	r.mu.Unlock()
	r.announce(news)
}

// AwaitHolds implements [session.Owner].
func (r *Registry) AwaitHolds(ctx context.Context) bool {
	var holds []<-chan struct{}
	r.mu.Lock()
	for _, n := range r.nodes {
		if n.state == lost && n.term != 0 {
			holds = append(holds, n.nextChange())
		}
	}
	r.mu.Unlock()
	return awaitAll(ctx, holds)
}

// AwaitWork implements [session.Owner].
func (r *Registry) AwaitWork(ctx context.Context) bool {
	var functions []<-chan struct{}
	r.mu.Lock()
	for returned := range r.working {
		functions = append(functions, returned)
	}
	r.mu.Unlock()
	return awaitAll(ctx, functions)
}

func awaitAll(ctx context.Context, events []<-chan struct{}) bool {
	for _, event := range events {
		select {
		case <-event:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// A loss is the end of a node, of which its listeners have yet to hear.
type loss struct {
	err       error
	secured   bool
	listeners map[*listener]struct{}
}

// announce tells every listener before it logs, as a logger may be slow. The caller
// must not have r.mu.
func (r *Registry) announce(news []loss) {
	var holds []error
	for _, l := range news {
		for tell := range l.listeners {
			(*tell)(l.err)
		}
		if l.secured && !errors.Is(l.err, errs.ErrClosed) {
			holds = append(holds, l.err)
		}
	}
	if len(holds) > 0 {
		r.session.Config().Logger.Warn("ZooKeeper hold lost", "session", r.session, "count", len(holds), "error", holds[0])
	}
}
