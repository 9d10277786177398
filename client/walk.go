package client

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/zkdocent/docent/internal/syntax"
)

// walkStep is how many nodes a walk reads at a time.
const walkStep = 1024

// A WalkOption configures [Client.Walk].
type WalkOption func(*walk)

// WithMaxDepth makes a walk stop that many levels below its root. With 0 it yields only the root.
func WithMaxDepth(levels int) WalkOption {
	return func(w *walk) { w.maxDepth = levels }
}

// WithoutData makes a walk only list nodes, so its entries have no Data and no Stat. That halves its
// round trips. The nodes at the limit of [WithMaxDepth] are then not read at all, apart from the root.
func WithoutData() WalkOption {
	return func(w *walk) { w.namesOnly = true }
}

// Walk yields the node at path and every node below it. It goes a level at a time, so a parent comes
// before its children, and siblings come in the order of their names. It reads up to 1,024 nodes in two
// round trips, and keeps only their data and the names of one level in memory.
//
// A walk is no snapshot. It leaves out the nodes that are deleted before it reads them, and may miss
// new ones. A node that the client may not read has its Err set, and the walk goes on without the
// nodes below that one.
//
// An error ends the walk. If there is no node at path, it matches [ErrNoNode].
func (o *operations) Walk(ctx context.Context, path string, opts ...WalkOption) iter.Seq2[Entry, error] {
	w := walk{operations: o, root: path, maxDepth: math.MaxInt}
	for _, opt := range opts {
		opt(&w)
	}
	return func(yield func(Entry, error) bool) {
		if err := w.run(ctx, func(e Entry) bool { return yield(e, nil) }); err != nil {
			yield(Entry{}, err)
		}
	}
}

type walk struct {
	*operations
	root      string
	maxDepth  int
	namesOnly bool
}

// run returns nil once visit has returned false.
func (w walk) run(ctx context.Context, visit func(Entry) bool) error {
	if w.maxDepth < 0 {
		return opError("walk", w.root, fmt.Errorf("%w: a depth of %d", ErrBadArguments, w.maxDepth))
	}
	level := []string{w.root}
	for depth := 0; len(level) > 0; depth++ {
		var next []string
		for paths := range slices.Chunk(level, walkStep) {
			entries, children, err := w.read(ctx, paths, depth)
			if err != nil {
				return err
			}
			for _, entry := range entries {
				gone := errors.Is(entry.Err, ErrNoNode)
				if gone && depth == 0 {
					return entry.Err
				}
				if !gone && !visit(entry) {
					return nil
				}
			}
			next = append(next, children...)
		}
		level = next
	}
	return nil
}

// read returns an entry for each of the paths, and the paths of their children as far as the walk goes.
func (w walk) read(ctx context.Context, paths []string, depth int) (entries []Entry, children []string, err error) {
	entries, err = w.entries(ctx, paths)
	if err != nil {
		return nil, nil, err
	}
	atLimit := depth == w.maxDepth
	if atLimit && depth > 0 {
		return entries, nil, nil
	}

	var parents []*Entry
	var parentPaths []string
	for i, entry := range entries {
		if w.namesOnly || entry.Stat.NumChildren > 0 && !atLimit {
			parents = append(parents, &entries[i])
			parentPaths = append(parentPaths, entry.Path)
		}
	}
	listings, err := w.ChildrenMany(ctx, parentPaths...)
	for i, listing := range listings {
		if listing.Err != nil {
			*parents[i] = Entry{Path: listing.Path, Err: listing.Err}
		}
		if atLimit { // The root was listed only to see that it exists.
			continue
		}
		slices.Sort(listing.Names)
		for _, name := range listing.Names {
			children = append(children, syntax.Child(listing.Path, name))
		}
	}
	return entries, children, err
}

func (w walk) entries(ctx context.Context, paths []string) ([]Entry, error) {
	if !w.namesOnly {
		return w.GetMany(ctx, paths...)
	}
	entries := make([]Entry, len(paths))
	for i, path := range paths {
		entries[i].Path = path
	}
	return entries, nil
}
