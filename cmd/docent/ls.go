package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
)

func (a *app) lsCommand() *cobra.Command {
	var (
		asTree bool
		depth  int
		cmd    *cobra.Command
	)
	cmd = a.command("ls [PATH]", "List a znode's children, or its whole tree", cobra.MaximumNArgs(1),
		func(ctx context.Context, args []string) error {
			switch limited := cmd.Flags().Changed("depth"); {
			case limited && depth < 1:
				return usagef("--depth must be 1 or more")
			case limited:
				asTree = true
			case !asTree:
				depth = 1
			}
			return a.connected(ctx, func(ctx context.Context, c *client.Client) error {
				tree, err := a.walk(ctx, c, argumentOr(args, 0, "/"), depth)
				if err != nil {
					return err
				}
				return cmp.Or(a.printTree(tree, asTree), incomplete(tree.refusals()))
			})
		})
	cmd.Flags().BoolVarP(&asTree, "tree", "R", false, "list everything below PATH, indented by depth")
	cmd.Flags().IntVar(&depth, "depth", 0, "list a tree of only this many `levels`")
	return cmd
}

func (a *app) printTree(tree *znode, indented bool) error {
	if a.json {
		var paths []string
		for n := range tree.all {
			paths = append(paths, n.path)
		}
		return a.printJSON(paths[1:])
	}
	text := bufio.NewWriterSize(a.stdout, 64<<10)
	top := strings.Count(strings.TrimSuffix(tree.path, "/"), "/")
	for n := range tree.all {
		indent, name := "", path.Base(n.path)
		switch {
		case n == tree && !indented:
			continue
		case n == tree:
			name = n.path
		case indented:
			indent = strings.Repeat("  ", strings.Count(n.path, "/")-top)
		}
		if n.err != nil {
			name += " [cannot be listed]"
		}
		fmt.Fprintln(text, indent+escape(name, ""))
	}
	return text.Flush()
}
