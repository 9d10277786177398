package recipes

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/owned"
)

// A grant is a node, and the count of the nested holds that share it.
type grant struct {
	client *client.Client // see commonView; nil if it cannot be re-entered
	path   string         // of the recipe
	node   *client.Node
	holds  atomic.Int64
}

func newGrant(c *client.Client, path string, node *client.Node) *grant {
	g := &grant{path: path, node: node}
	if c != nil {
		g.client = commonView(c)
	}
	g.holds.Store(1)
	return g
}

// commonView is the same for all the views of a client.
func commonView(c *client.Client) *client.Client { return c.Named("").Patient() }

func (g *grant) isAt(c *client.Client, path string) bool {
	return g.client == commonView(c) && g.path == path
}

// enter fails if the last hold has just left.
func (g *grant) enter() bool {
	for {
		n := g.holds.Load()
		if n == 0 || g.holds.CompareAndSwap(n, n+1) {
			return n > 0
		}
	}
}

func (g *grant) leave() error {
	if g.holds.Add(-1) > 0 {
		return nil
	}
	return g.node.Release()
}

// A share is one hold's part in a grant.
type share struct {
	*grant
	kind     Kind                // as what it was asked for; empty outside a Line
	siblings *semaphore.Weighted // see lockOutSiblings; nil if the grant is shared
}

// leaveAll leaves side by side, so that many shares wait no longer than one.
func leaveAll(shares []share) error {
	if len(shares) == 1 {
		return shares[0].leave()
	}
	errs := make([]error, len(shares))
	var leaving sync.WaitGroup
	for i, s := range shares {
		leaving.Go(func() { errs[i] = s.leave() })
	}
	leaving.Wait()
	return errors.Join(errs...)
}

// abandonAll is leaveAll with no wait, and so with no error.
func abandonAll(shares []share) error {
	for _, s := range shares {
		if s.holds.Add(-1) == 0 {
			s.node.Abandon()
		}
	}
	return nil
}

// secure ties the node to the lease, or abandons it.
func secure(ctx context.Context, s share) ([]share, error) {
	if err := (*owned.Node)(s.node).Secure(ctx); err != nil {
		s.node.Abandon()
		return nil, err
	}
	return []share{s}, nil
}
