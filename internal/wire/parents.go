package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/syntax"
)

// Parents says what to do about the missing parents of a new node.
type Parents uint8

// The chroot is created in any case, and is always persistent.
const (
	NoParents Parents = iota
	PersistentParents
	ContainerParents
	// NewContainerParent is ContainerParents for a node whose parent is probably missing.
	NewContainerParent
)

// Companions are what comes with a create that has succeeded.
type Companions struct {
	MadeContainer bool    // the node's parent was made with it, as a container, and has the same czxid
	Behind        []*Call // which the caller must wait for
}

// parentMemory is how long a NewContainerParent is taken to exist after a node was created in it.
// Whoever has made it leaves it for that long.
const parentMemory = time.Second

// Create sends req, with its parents if they turn out to be missing. It sends the
// other requests right behind.
//
// The missing parents and the node are created in one transaction. So no failure leaves a
// container that never had a child, which the server would not reap. A parent can be made or
// reaped at any moment, so Create tries until it has guessed right which are missing.
func (c *Conn) Create(ctx context.Context, req Request, behind ...Request) (Reply, Companions, error) {
	dir := syntax.Parent(req.Path)
	var missing []Request
	if req.Parents == NewContainerParent && !c.present.has(dir) && !c.isLocalSession() {
		missing = c.config.parentOf(req)
	}
	splits := 0
	for {
		try := c.tryCreate(ctx, req, missing, behind)
		if try.err == nil {
			if req.Parents == NewContainerParent {
				c.present.add(dir)
			}
			return try.reply, try.companions, nil
		}

		var err error
		if errors.Is(try.err, errSplit) {
			// The likeliest cause is that some member has guessed wrong. Those that have listed their
			// parents know better now, and get one more try in a group.
			splits++
			var known bool
			missing, known = c.guessFromListing(ctx, req, try, behind)
			req.Shared = known && splits == 1
			err = errs.FromContext(ctx)
		} else {
			missing, err = c.nextGuess(ctx, req, try)
		}
		if err != nil {
			return Reply{}, Companions{}, err
		}
	}
}

// ForgetParent says that the client has deleted a directory that it had made as a NewContainerParent.
func (c *Conn) ForgetParent(dir string) { c.present.drop(dir) }

// A createTry is the outcome of a create with one guess at its missing parents.
type createTry struct {
	parents    []Request
	failed     int // the index of the step that was refused: of a parent, the node, or a step that goes with it
	reply      Reply
	companions Companions
	err        error
}

func (c *Conn) tryCreate(ctx context.Context, req Request, parents, behind []Request) createTry {
	write := req
	write.Ops = parents
	if len(req.With) > 0 {
		write = Request{Op: Multi, Ops: slices.Concat(parents, []Request{req}, req.With), Awaited: req.Awaited}
	}
	calls := c.SendTogether(append([]Request{write}, behind...)...)

	try := createTry{parents: parents, failed: len(parents)}
	try.reply, try.err = calls[0].WaitOnce(ctx)
	var refusal *MultiError
	if errors.As(try.err, &refusal) {
		try.failed, try.err = refusal.Index, refusal.Err
	}
	if try.err == nil && write.Op == Multi {
		try.reply.Path = try.reply.Results[len(parents)].Path
	}
	try.companions.MadeContainer = len(parents) > 0 && parents[len(parents)-1].Mode == Container
	try.companions.Behind = calls[1:]
	return try
}

// guessFromListing returns the parents to send after a try whose group has failed. It reports whether
// a listing behind the try has told if the node's parent exists.
func (c *Conn) guessFromListing(ctx context.Context, req Request, try createTry, behind []Request) (_ []Request, known bool) {
	if len(behind) == 0 || behind[0].Path != syntax.Parent(req.Path) {
		return try.parents, false
	}
	_, err := try.companions.Behind[0].Wait(ctx)
	if errors.Is(err, ErrNoNode) {
		return c.config.parentOf(req), true
	}
	return nil, err == nil
}

// nextGuess returns the parents to send after a try that has failed, or the error that ends the create.
func (c *Conn) nextGuess(ctx context.Context, req Request, try createTry) ([]Request, error) {
	parentFailed := try.failed < len(try.parents)
	var missing []Request
	switch {
	case try.failed > len(try.parents): // A step that goes with the node was refused.
		return nil, try.err
	case parentFailed && errors.Is(try.err, ErrNodeExists):
		missing = try.parents[try.failed+1:]
	case parentFailed && errors.Is(try.err, ErrNoNode):
		return c.missingParents(ctx, req)
	case parentFailed && errors.Is(try.err, ErrUnsupported):
		return nil, fmt.Errorf("parent %q: %w (see WithoutContainers)", try.parents[try.failed].Path, try.err)
	case parentFailed:
		return nil, fmt.Errorf("parent %q: %w", try.parents[try.failed].Path, try.err)
	case errors.Is(try.err, ErrNoNode):
		missing = c.config.parentOf(req)
		if missing == nil {
			return nil, try.err
		}
	default:
		return nil, try.err
	}
	return missing, errs.FromContext(ctx)
}

// missingParents reads which of the parents of req's node are missing.
func (c *Conn) missingParents(ctx context.Context, req Request) ([]Request, error) {
	parents := c.config.ParentsOf(req)
	existing := 0
	request := func(i int) Request { return Request{Op: Exists, Path: parents[i].Path, absolute: true} }
	err := c.ReadAll(ctx, len(parents), request, func(i int, _ Reply, err error) {
		if !errors.Is(err, ErrNoNode) { // A server denies access only to a node that exists.
			existing = i + 1
		}
	})
	return parents[existing:], cmp.Or(err, errs.FromContext(ctx))
}

// parentOf is the last of ParentsOf, or none.
func (s *Settings) parentOf(req Request) []Request {
	all := s.ParentsOf(req)
	return all[max(len(all)-1, 0):]
}

// ParentsOf returns the requests that create the ancestors of req's node, top down.
// With NoParents there are none, unless the node is directly under the chroot.
func (s *Settings) ParentsOf(req Request) (parents []Request) {
	for dir := syntax.Parent(s.resolve(req).Path); dir != "/"; dir = syntax.Parent(dir) {
		parent := Request{Op: Create, Path: dir, absolute: true}
		switch belowRoot := len(dir) > len(s.Root); {
		case belowRoot && req.Parents == NoParents:
			return nil
		case belowRoot && req.Parents != PersistentParents && !s.NoContainers:
			parent.Mode = Container
		}
		parents = append(parents, parent)
	}
	slices.Reverse(parents)
	return parents
}
