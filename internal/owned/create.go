package owned

import (
	"bytes"
	"context"
	"errors"

	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/internal/wire"
)

// Create creates a node at path, on a client.Session. After an error the node is not there, or will be deleted.
func Create(ctx context.Context, s session.Face, path string, data []byte) (*Node, error) {
	req := wire.Request{Op: wire.Create, Path: path, Data: data, Mode: wire.Ephemeral, Parents: wire.ContainerParents, Shared: true}
	c := creation{caller: session.CallerOf(s), naming: named, request: req}.await(ctx)
	return c.node, c.err
}

// A Ticket asks for a sequential child of Dir.
type Ticket struct {
	Dir, Marker string
	Data        []byte

	// List names the directories to list right behind the create, which saves a round trip.
	// Get names other nodes, whose data is read after the listings.
	List, Get []string

	// Transient says that Dir is probably missing, and not wanted afterwards. Its create goes
	// out with the ticket's. If that has made it, the session removes it once the ticket
	// has been released and it is empty.
	Transient bool
}

// CreateTicket is Create for a ticket. It also returns the replies to t.List and t.Get, by
// path. They show the nodes after the creation. A read that has failed is left out.
func CreateTicket(ctx context.Context, s session.Face, t Ticket) (*Node, map[string]wire.Reply, error) {
	if err := syntax.ValidatePath(t.Dir); err != nil {
		return nil, nil, err
	}
	c := creation{caller: session.CallerOf(s), naming: ticket, request: wire.Request{
		Op: wire.Create, Path: syntax.Child(t.Dir, newTicketPrefix()+t.Marker), Data: t.Data,
		Mode: wire.EphemeralSequential, Parents: wire.ContainerParents, Shared: true,
	}}
	if t.Transient {
		c.request.Parents = wire.NewContainerParent
	}
	for _, dir := range t.List {
		c.reads = append(c.reads, wire.Request{Op: wire.Children, Path: dir, Shared: true})
	}
	for _, path := range t.Get {
		c.reads = append(c.reads, wire.Request{Op: wire.Get, Path: path, Shared: true})
	}
	c = c.await(ctx)
	return c.node, c.read, c.err
}

// A creation makes one node.
type creation struct {
	caller  session.Caller
	naming  naming
	request wire.Request
	reads   []wire.Request // which are sent right behind the create to save a round trip

	node    *Node
	read    map[string]wire.Reply // by path, less the reads that have failed or were not sent
	inDoubt bool                  // a create has had no reply, and nobody has looked for its node since
	err     error
}

// await runs the creation on a goroutine of the session's. So the caller can leave at
// any moment, while a request that is on its way is still followed to its end.
func (c creation) await(ctx context.Context) creation {
	s := c.caller.Session()
	if err := c.request.CheckPath(); err != nil {
		return creation{err: err}
	}
	if err := s.Config().CheckSize(c.request); err != nil {
		return creation{err: err}
	}
	c.request.Data, c.request.Awaited = bytes.Clone(c.request.Data), true
	caller, finished := c.caller, make(chan creation)
	started := s.Go(func() {
		c.run(ctx)
		select {
		case finished <- c: // The channel is unbuffered, so either the caller has the node or it is abandoned.
			return
		case <-ctx.Done():
		case <-s.Context().Done():
		}
		if c.node != nil {
			c.node.Abandon()
		}
	})
	if started {
		select {
		case result := <-finished:
			return result
		case <-ctx.Done():
		case <-s.Context().Done():
		}
	}
	return creation{err: caller.Interruption(ctx)}
}

func (c *creation) run(ctx context.Context) {
	r := registryOf(c.caller.Session())
	c.node, c.err = r.reserve(ctx, c.request.Path, c.naming)
	if c.err != nil {
		return
	}
	c.err = c.caller.Resending().Do(ctx, func(l *session.Link) error { return c.attempt(ctx, l) })
	if c.err == nil {
		return
	}
	if c.inDoubt {
		c.node.deleteIfCreated()
	} else {
		c.node.apply(removed, nil)
	}
	c.node = nil
}

// attempt heeds ctx only until a create has been sent. From then on the outcome is
// needed even if the caller has left.
func (c *creation) attempt(ctx context.Context, l *session.Link) error {
	if c.inDoubt {
		found, err := c.node.adopt(l.Conn)
		if found || err != nil {
			return err
		}
	}
	reply, companions, err := l.Conn.Create(ctx, c.request, c.reads...)
	c.inDoubt = errors.Is(err, wire.ErrOutcomeUnknown)
	if err != nil {
		return err // The next attempt looks before it creates.
	}
	c.node.registry.confirm(c.node, reply.Path, reply.Zxid)
	c.read = make(map[string]wire.Reply)
	for i, call := range companions.Behind {
		if read, err := call.WaitOnce(ctx); err == nil { // The caller repeats a read that has failed.
			c.read[c.reads[i].Path] = read
		}
	}
	if c.request.Parents == wire.NewContainerParent && companions.MadeContainer {
		c.node.parent = &container{c.node.registry, syntax.Parent(reply.Path), reply.Zxid}
	}
	return nil
}
