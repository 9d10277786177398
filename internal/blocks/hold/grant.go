package hold

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/znodes"
)

// A grant is a node that has won, and the count of the nested holds that share it.
type grant struct {
	client *client.Client // nil if the grant cannot be found in a context
	path   string         // of the recipe
	node   *client.Node
	holds  atomic.Int64
}

// A Share is one hold's part in a grant. The node is released when its last share is given back.
type Share struct {
	*grant
	kind     znodes.Kind         // what it was asked for as; empty outside a line
	siblings *semaphore.Weighted // see lockOutSiblings; nil unless the grant is exclusive
}

// Secure ties a node that has won at path to the lease, and returns its first share. It abandons
// the node on failure.
func Secure(ctx context.Context, c *client.Client, path string, node *client.Node) (Share, error) {
	if err := calls.Secure(ctx, node); err != nil {
		node.Abandon()
		return Share{}, err
	}
	g := &grant{client: c, path: path, node: node}
	g.holds.Store(1)
	return Share{grant: g}, nil
}

// InLine returns a first share as that of a ticket under the rule.
func (s Share) InLine(rule znodes.Rule) Share {
	s.kind = rule.Takes
	if !rule.IsShared(s.kind) {
		s.siblings = newSiblingLock()
	}
	return s
}

// Node returns the node that has won.
func (s Share) Node() *client.Node { return s.node }

// Kind returns what the share was asked for as. A read inside a write has the write's node.
func (s Share) Kind() znodes.Kind { return s.kind }

// IsAt reports whether the share was won at path, through any view of c.
func (s Share) IsAt(c *client.Client, path string) bool {
	return s.path == path && s.client != nil && calls.SameClient(s.client, c)
}

// Reenter returns another share in the same grant. It fails if the last one has just been given back.
func (s Share) Reenter(kind znodes.Kind) (_ Share, ok bool) {
	s.kind = kind
	for {
		n := s.holds.Load()
		if n == 0 {
			return Share{}, false
		}
		if s.holds.CompareAndSwap(n, n+1) {
			return s, true
		}
	}
}

func (s Share) leave() error {
	if s.holds.Add(-1) > 0 {
		return nil
	}
	return s.node.Release()
}

// LeaveAll gives the shares back side by side, so that many wait no longer than one.
func LeaveAll(shares []Share) error {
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

// leaveAtOnce is LeaveAll with a way to end a node that does not wait, and so has no error.
func leaveAtOnce(end func(*client.Node)) func([]Share) error {
	return func(shares []Share) error {
		for _, s := range shares {
			if s.holds.Add(-1) == 0 {
				end(s.node)
			}
		}
		return nil
	}
}
