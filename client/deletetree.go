package client

import (
	"context"
	"fmt"
	"slices"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/prune"
)

// DeleteTree deletes a node and everything under it, and succeeds if there is no such node. It lists
// the tree as [Client.Walk] does, and then deletes up to 1,000 nodes in a round trip.
//
// It is not atomic: an error after the first deletion matches [ErrOutcomeUnknown].
func (o *operations) DeleteTree(ctx context.Context, path string) error {
	err := ValidatePath(path)
	if path == "/" && o.caller.Config().Root == "" {
		err = fmt.Errorf("%w: the root cannot be deleted", ErrInvalidPath)
	}
	pruner := &prune.Pruner{Caller: o.caller}
	if err == nil {
		err = o.deleteTree(ctx, pruner, path)
	}
	if err != nil && pruner.Begun {
		err = fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
	}
	return opError("delete tree", path, err)
}

// deleteTree first takes the root for a leaf. It goes on for as long as someone adds nodes to the tree.
func (o *operations) deleteTree(ctx context.Context, pruner *prune.Pruner, root string) error {
	paths := []string{root}
	hidden := make(map[string]error)
	for {
		notEmpty, err := pruner.Delete(ctx, paths)
		if err != nil || len(notEmpty) == 0 {
			return err
		}
		for _, path := range notEmpty {
			if refusal := hidden[path]; refusal != nil { // Its children cannot be found.
				return refusal
			}
		}
		paths = nil
		for entry, err := range o.Walk(ctx, root, WithoutData()) {
			if err != nil {
				return errs.Ignore(err, ErrNoNode)
			}
			paths = append(paths, entry.Path)
			if entry.Err != nil {
				hidden[entry.Path] = entry.Err
			}
		}
		slices.Reverse(paths)
	}
}
