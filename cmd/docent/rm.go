package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/syntax"
)

func (a *app) rmCommand() *cobra.Command {
	var yes bool
	cmd := a.command("rm PATH", "Delete a znode, or after a question its whole tree", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			path := args[0]
			if path == "/" {
				return usagef("the root cannot be deleted")
			}
			return a.connected(ctx, func(ctx context.Context, c *client.Client) error {
				_, chroot, _ := syntax.ParseConnectString(a.servers) // it has been parsed before
				if strings.HasPrefix(chroot+path+"/", "/zookeeper/") {
					return usagef("/zookeeper and all below it are the servers' own, and cannot be deleted")
				}
				deleted, err := a.remove(ctx, c, path, yes)
				if err != nil {
					return err
				}
				if a.json {
					return a.printJSON(map[string]int{"deleted": deleted})
				}
				if deleted > 1 {
					a.notef("deleted %d znodes", deleted)
				}
				return nil
			})
		})
	addYes(cmd, &yes)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w (a tree needs no flag, and --yes skips the question)", err)
	})
	return cmd
}

// remove returns how many znodes it found to delete.
func (a *app) remove(ctx context.Context, c *client.Client, path string, yes bool) (int, error) {
	step, cancel := a.limit(ctx)
	defer cancel()
	exists, stat, err := c.Exists(step, path)
	switch {
	case errors.Is(err, client.ErrNoAuth) && yes: // from 3.9 on a server hides the stat of a node that may still be deleted
		return 1, c.Delete(step, path, client.AnyVersion)
	case err != nil:
		return 0, err
	case !exists:
		return 0, &client.Error{Op: "delete", Path: path, Err: client.ErrNoNode}
	case stat.NumChildren > 0:
		return a.removeTree(ctx, c, path, yes)
	case stat.EphemeralOwner == 0:
		return 1, c.Delete(step, path, client.AnyVersion)
	}
	if !yes {
		question := fmt.Sprintf("%s belongs to a live session, which may still be at work. Delete it?",
			describeEphemeral(step, c, path, stat))
		if err := confirm(ctx, "deleting the znode of a live session", question); err != nil {
			return 0, err
		}
	}
	return 1, a.deleteShown(ctx, c, path, stat.Czxid)
}

// describeEphemeral has escaped its result.
func describeEphemeral(ctx context.Context, c *client.Client, path string, stat client.Stat) string {
	who := []string{"session " + sessionName(stat.EphemeralOwner)}
	if owner := ownerOf(ctx, c, path); owner != nil {
		who = append(who, owner.phrases()...)
	}
	return escape(fmt.Sprintf("%s (%s)", path, strings.Join(who, ", ")), "")
}

func (a *app) removeTree(ctx context.Context, c *client.Client, path string, yes bool) (int, error) {
	const deed = "deleting a tree"
	if !yes && !canAsk() {
		return 0, unconfirmed(deed)
	}
	found, err := a.survey(ctx, c, path, !yes)
	if err != nil {
		return 0, err
	}
	if !yes {
		if err := confirm(ctx, deed, a.questionAbout(ctx, c, found)); err != nil {
			return 0, err
		}
		// An answer can take minutes, and is no consent to depose a holder that came meanwhile.
		shown := found
		if found, err = a.survey(ctx, c, path, true); err != nil {
			return 0, err
		}
		if err := found.refuseLatecomers(shown); err != nil {
			return 0, err
		}
	}
	return len(found.nodes), a.deleteAll(ctx, c, found)
}

// A survey is what deleting a tree would take.
type survey struct {
	nodes  []*znode       // each parent before its children
	live   []client.Entry // the ephemeral ones, without their data
	hidden []*znode       // those that may not be read
}

func (a *app) survey(ctx context.Context, c *client.Client, path string, findLive bool) (s survey, _ error) {
	tree, err := a.walk(ctx, c, path, 0)
	if err != nil {
		return s, err
	}
	s.nodes = slices.Collect(tree.all)
	s.hidden = slices.DeleteFunc(slices.Clone(s.nodes), func(n *znode) bool { return n.err == nil })
	if !findLive {
		return s, nil
	}
	leaves := slices.DeleteFunc(slices.Clone(s.nodes), func(n *znode) bool { return len(n.children) > 0 })
	err = a.read(ctx, c, leaves, func(node client.Entry) {
		node.Data = nil
		if node.Stat.EphemeralOwner != 0 {
			s.live = append(s.live, node)
		}
	})
	return s, err
}

// refuseLatecomers fails if s has a node that a live session may own, and shown has not.
func (s survey) refuseLatecomers(shown survey) error {
	live, hidden := make(map[int64]bool), make(map[string]bool)
	for _, node := range shown.live {
		live[node.Stat.Czxid] = true
	}
	for _, node := range shown.hidden {
		hidden[node.path] = true
	}
	if i := slices.IndexFunc(s.live, func(node client.Entry) bool { return !live[node.Stat.Czxid] }); i >= 0 {
		return exitf(exitConflict, "a live session has created %q since the question, so nothing was deleted", s.live[i].Path)
	}
	if i := slices.IndexFunc(s.hidden, func(node *znode) bool { return !hidden[node.path] }); i >= 0 {
		return exitf(exitConflict, "%q, which you may not read, has appeared since the question, so nothing was deleted", s.hidden[i].path)
	}
	return nil
}

func (a *app) questionAbout(ctx context.Context, c *client.Client, s survey) string {
	const most = 5
	ctx, cancel := a.limit(ctx)
	defer cancel()
	var text strings.Builder
	if len(s.live) > 0 {
		fmt.Fprintf(&text, "Live sessions, which may still be at work, own %s in this tree:\n", count(len(s.live), "znode"))
	}
	for _, node := range s.live[:min(most, len(s.live))] {
		fmt.Fprintln(&text, " ", describeEphemeral(ctx, c, node.Path, node.Stat))
	}
	if len(s.live) > most {
		fmt.Fprintf(&text, "  and %d more\n", len(s.live)-most)
	}
	if len(s.hidden) > 0 {
		fmt.Fprintf(&text, "You may not read %s, which a live session may own.\n", count(len(s.hidden), "znode"))
	}
	fmt.Fprintf(&text, "Delete %q and the %s below it?", s.nodes[0].path, count(len(s.nodes)-1, "znode"))
	return text.String()
}

// deleteAll deletes the nodes by the names that it has, so that it can count them. One that has got
// further children meanwhile is left to DeleteTree.
//
// The hidden nodes go first. One that has children cannot be deleted, and the rest is then left whole.
func (a *app) deleteAll(ctx context.Context, c *client.Client, s survey) error {
	p := a.startProgress("deleting znodes", len(s.nodes))
	defer p.stop()
	ctx, advance, cancel := a.limitEachStep(ctx)
	defer cancel()
	onStep := func(n int) {
		p.add(n)
		advance()
	}
	rest := slices.DeleteFunc(slices.Clone(s.nodes), func(n *znode) bool { return n.err != nil })
	slices.Reverse(rest)
	for _, nodes := range [][]*znode{s.hidden, rest} {
		notEmpty, err := calls.DeleteAll(ctx, c, pathsOf(nodes), onStep)
		for err == nil && len(notEmpty) > 0 {
			advance()
			if err = c.DeleteTree(ctx, notEmpty[0]); err == nil {
				notEmpty = notEmpty[1:]
			}
		}
		if err != nil {
			deleted := int(p.done.Load()) - len(notEmpty)
			return fmt.Errorf("stopped with at least %d of %d znodes deleted: %w", deleted, len(s.nodes), err)
		}
	}
	return nil
}
