package wire

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
)

// Create sends req, with its parents if they turn out to be missing. It sends the
// other requests right behind, and returns their calls if req has succeeded.
//
// A parent can be reaped at any moment, so Create never assumes one or looks for
// it. A missing parent goes out right ahead of req: first alone, and then with all
// its ancestors. So no cancellation leaves a container that never had a child,
// which the server would not reap.
func (c *Conn) Create(ctx context.Context, req Request, behind ...Request) (Reply, []*Call, error) {
	var parents []Request
	for {
		calls := c.SendTogether(slices.Concat(parents, []Request{req}, behind)...)
		reply, err := calls[len(parents)].Wait(ctx)
		if err == nil {
			return reply, calls[len(parents)+1:], nil
		}
		if refusal := parentRefusal(ctx, parents, calls, err); refusal != nil {
			return reply, nil, refusal
		}
		if !errors.Is(err, ErrNoNode) {
			return reply, nil, err
		}
		if err := errs.FromContext(ctx); err != nil {
			return reply, nil, err
		}
		all := c.config.ParentsOf(req)
		switch {
		case len(all) == 0:
			return reply, nil, err
		case parents == nil:
			parents = all[len(all)-1:]
		default:
			parents = all
		}
	}
}

// parentRefusal returns the error of a parent that explains the child's, if any.
// A create under a missing parent fails with ErrNoNode, which hides the real cause.
// The cause is with the deepest parent that failed in another way.
func parentRefusal(ctx context.Context, parents []Request, calls []*Call, childErr error) error {
	unexplained := errors.Is(childErr, ErrNoNode)
	for i, call := range slices.Backward(calls[:len(parents)]) {
		switch _, err := call.Wait(ctx); {
		case errors.Is(err, ErrUnsupported): // the server then hangs up, which fails the child
			return fmt.Errorf("parent %q: %w (see WithoutContainers)", parents[i].Path, err)
		case !unexplained, errors.Is(err, ErrNoNode):
		case errs.Ignore(err, ErrNodeExists) != nil:
			return fmt.Errorf("parent %q: %w", parents[i].Path, Repeatable(err))
		default: // it was there, and has been reaped since
			unexplained = false
		}
	}
	return nil
}

// ParentsOf returns the requests that create the ancestors of req's node, top down.
// With NoParents there are none, unless the node is directly under the chroot.
func (s *Settings) ParentsOf(req Request) (parents []Request) {
	for dir := syntax.Parent(s.resolve(req).Path); dir != "/"; dir = syntax.Parent(dir) {
		parent := Request{Op: Create, Path: dir, absolute: true}
		switch belowRoot := len(dir) > len(s.Root); {
		case belowRoot && req.Parents == NoParents:
			return nil
		case belowRoot && req.Parents == ContainerParents && !s.NoContainers:
			parent.Mode = Container
		}
		parents = append(parents, parent)
	}
	slices.Reverse(parents)
	return parents
}
