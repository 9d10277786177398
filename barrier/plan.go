package barrier

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/errs"
)

// A plan reads a barrier's znode, and returns the steps that bring it into the wanted
// state. There are none if it is in that state.
type plan func(ctx context.Context, c *client.Client, node string) ([]client.Op, error)

// mark is the data of a znode that Set has created, which is thus no container.
const mark = "barrier"

func createOp(node string) client.Op { return client.CreateOp(node, []byte(mark)) }

// stepsToClose keeps a znode that may be a container from being reaped. It gives the others
// no child, since Curator cannot remove a barrier that has a child.
func stepsToClose(ctx context.Context, c *client.Client, node string) ([]client.Op, error) {
	create := []client.Op{createOp(node)}
	exists, stat, err := look(ctx, c, node)
	switch {
	case err != nil:
		return nil, err
	case !exists:
		return create, nil
	case stat.DataLength > 0 && stat.ChildVersion == 0: // The znode was not made as a parent, since those are empty.
		return nil, nil
	}
	data, _, err := c.Get(ctx, node)
	var children []string
	if err == nil {
		children, _, err = c.Children(ctx, node)
	}
	switch {
	case errors.Is(err, client.ErrNoNode):
		return create, nil
	case err != nil, string(data) == mark, slices.ContainsFunc(children, znodes.IsKeep):
		return nil, err
	}
	return []client.Op{znodes.KeepOp(node)}, nil
}

// stepsToOpen deletes the children that keep the znode only together with it, so that
// it is still kept after a refusal.
func stepsToOpen(ctx context.Context, c *client.Client, node string) (ops []client.Op, err error) {
	exists, stat, err := look(ctx, c, node)
	var children []string
	if stat.NumChildren > 0 {
		children, _, err = c.Children(ctx, node)
	}
	if err != nil || !exists {
		return nil, errs.Ignore(err, client.ErrNoNode)
	}
	for _, name := range children {
		if !znodes.IsKeep(name) {
			return nil, fmt.Errorf("%w: %q is under it", client.ErrNotEmpty, name)
		}
		ops = append(ops, client.DeleteOp(path.Join(node, name), client.AnyVersion))
	}
	return append(ops, client.DeleteOp(node, client.AnyVersion)), nil
}

// look reads whether a barrier's znode exists, after every change that has finished.
func look(ctx context.Context, c *client.Client, node string) (exists bool, _ client.Stat, _ error) {
	if err := checkPath(node); err != nil {
		return false, client.Stat{}, err
	}
	return calls.ExistsNow(ctx, c, node)
}

func checkPath(node string) error {
	if node == "/" {
		return fmt.Errorf("%w: the root cannot be a barrier", client.ErrInvalidPath)
	}
	return client.ValidatePath(node)
}
