package main

import (
	"context"
	"slices"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/syntax"
)

// stepSize is how many znodes long work takes at a time. Each step has its own --timeout,
// so a large tree takes as long as it needs and an outage is still noticed.
const stepSize = 1000

// A znode is a part of a tree that has been read. It is no snapshot: nodes come and go meanwhile.
type znode struct {
	path     string
	children []*znode // by name
	err      error    // why they could not be listed
}

// all yields the node and those below it, each parent before its children.
func (n *znode) all(yield func(*znode) bool) {
	stack := []*znode{n}
	for len(stack) > 0 {
		n, stack = stack[len(stack)-1], stack[:len(stack)-1]
		if !yield(n) {
			return
		}
		for _, child := range slices.Backward(n.children) {
			stack = append(stack, child)
		}
	}
}

// walk reads the names down to that many levels below root, or all of them for 0. It fails
// if root cannot be listed.
func (a *app) walk(ctx context.Context, c *client.Client, root string, depth int) (*znode, error) {
	p := a.startProgress("listing znodes", 0)
	defer p.stop()
	ctx, advance, cancel := a.limitEachStep(ctx)
	defer cancel()
	opts := []client.WalkOption{client.WithoutData()}
	if depth > 0 {
		opts = append(opts, client.WithMaxDepth(depth))
	}
	byPath := make(map[string]*znode)
	for entry, err := range c.Walk(ctx, root, opts...) {
		if err != nil {
			return nil, err
		}
		n := &znode{path: entry.Path, err: entry.Err}
		if parent := byPath[syntax.Parent(n.path)]; parent != nil {
			parent.children = append(parent.children, n)
		}
		byPath[n.path] = n
		p.add(1)
		advance()
	}
	return byPath[root], byPath[root].err
}

// limitEachStep returns a context that ends if advance is not called within each --timeout.
func (a *app) limitEachStep(ctx context.Context) (_ context.Context, advance, cancel func()) {
	ctx, end := context.WithCancelCause(ctx)
	timer := time.AfterFunc(a.timeout, func() { end(errs.Shutdown(context.DeadlineExceeded)) })
	advance = func() { timer.Reset(a.timeout) }
	cancel = func() {
		timer.Stop()
		end(nil)
	}
	return ctx, advance, cancel
}

// read passes each node's data and stat to visit, in order.
func (a *app) read(ctx context.Context, c *client.Client, nodes []*znode, visit func(client.Entry)) error {
	p := a.startProgress("reading znodes", len(nodes))
	defer p.stop()
	for nodes := range slices.Chunk(nodes, stepSize) {
		step, cancel := a.limit(ctx)
		entries, err := c.GetMany(step, pathsOf(nodes)...)
		cancel()
		if err != nil {
			return err
		}
		for _, entry := range entries {
			visit(entry)
		}
		p.add(len(nodes))
	}
	return nil
}

func pathsOf(nodes []*znode) []string {
	paths := make([]string, len(nodes))
	for i, n := range nodes {
		paths[i] = n.path
	}
	return paths
}

// refusals returns the errors of the nodes that could not be listed.
func (n *znode) refusals() (refusals []error) {
	for n := range n.all {
		if n.err != nil {
			refusals = append(refusals, n.err)
		}
	}
	return refusals
}

// incomplete is the error that follows a result with gaps. Its status is that of the first.
func incomplete(gaps []error) error {
	if len(gaps) == 0 {
		return nil
	}
	return exitf(statusOf(gaps[0]), "the list is incomplete, since %s could not be read: %v", count(len(gaps), "znode"), gaps[0])
}
