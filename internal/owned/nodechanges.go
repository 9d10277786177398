package owned

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zkdocent/docent/internal/wire"
)

// nodeChanges are the Nodes that one transaction creates and releases. The registry
// hears of them twice: from begin before the transaction is sent, and from conclude when
// its outcome is known. The transaction's receipt makes sure that it will be.
type nodeChanges struct {
	creates  map[string]*nodeCreate // by path
	releases []*Node
	receipt  *Receipt
	sent     bool // the releases are in the state releasing
}

type nodeCreate struct {
	op     int
	fences []wire.Request
	node   *Node // once its path is reserved
}

func (c *nodeChanges) addCreate(i int, op Op) error {
	if c.creates[op.request.Path] != nil {
		return wire.ErrNodeExists
	}
	if c.creates == nil {
		c.creates = make(map[string]*nodeCreate)
	}
	c.creates[op.request.Path] = &nodeCreate{op: i, fences: op.fences}
	return nil
}

// begin reserves the paths of the new nodes, and marks the others as releasing. If it
// succeeds, conclude must follow.
func (c *nodeChanges) begin(ctx context.Context, receipt *Receipt) (err error) {
	if len(c.creates)+len(c.releases) == 0 {
		return nil
	}
	c.receipt = receipt
	if receipt == nil {
		return fmt.Errorf("%w: creating or releasing a Node needs a receipt", wire.ErrBadArguments)
	}
	if err := c.checkReleaseSize(); err != nil {
		return fmt.Errorf("to release its nodes: %w", err)
	}
	defer func() {
		if err != nil {
			c.conclude(0, err, false)
		}
	}()
	r := receipt.node.registry
	// The paths are reserved in order, so that two transactions never wait for each other.
	for _, path := range slices.Sorted(maps.Keys(c.creates)) {
		create := c.creates[path]
		if create.node, err = r.reserve(ctx, path, named); err != nil {
			return &OpError{create.op, goneIfExpired(err)}
		}
	}
	for {
		busy, err := c.tryMarkReleases(r)
		if busy == nil {
			return err
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return r.background.Interruption(ctx)
		}
	}
}

// checkReleaseSize refuses to create more nodes than one transaction could release,
// along with a step of the user's on each fence's node.
func (c *nodeChanges) checkReleaseSize() error {
	release := wire.Request{Op: wire.Multi, Ops: []wire.Request{c.receipt.raise(applied)}}
	for path, create := range c.creates {
		release.Ops = append(release.Ops, deleteRequest(path, markedVersion), checkRequest(c.receipt.node))
		release.Ops = append(append(release.Ops, create.fences...), create.fences...)
	}
	return c.receipt.node.Session().Config().CheckSize(release)
}

// tryMarkReleases marks all the nodes or none. It returns a channel to wait on if
// another transaction that would release one of them is on its way or in doubt.
func (c *nodeChanges) tryMarkReleases(r *Registry) (busy <-chan struct{}, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, n := range c.releases {
		if n.err != nil {
			return nil, n.err
		} else if n.state != live {
			return n.nextChange(), nil
		}
	}
	for _, n := range c.releases {
		n.step(releaseSent, nil)
	}
	c.sent = true
	return nil, nil
}

// conclude brings the nodes up to date with the transaction's outcome. If that came
// late, nobody is there to take the new ones.
func (c *nodeChanges) conclude(zxid int64, err error, late bool) {
	for path, create := range c.creates {
		switch n := create.node; {
		case n == nil:
		case err == nil:
			n.receipt, n.fences = c.receipt, create.fences
			c.receipt.nodes.Add(1)
			n.czxid = zxid
			if late {
				n.Abandon()
			} else {
				n.registry.confirm(n, path, zxid)
			}
		case errors.Is(err, wire.ErrOutcomeUnknown):
			n.deleteIfCreated()
		default:
			n.apply(removed, nil)
		}
	}
	if !c.sent {
		return
	}
	outcome := releaseRefused
	if err == nil {
		outcome = releaseCommitted
	}
	for _, n := range c.releases {
		n.apply(outcome, nil)
	}
}
