package main

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
)

// startsWithPath refuses a bad path before any server is asked.
func startsWithPath(_ *cobra.Command, args []string) error {
	return client.ValidatePath(argumentOr(args, 0, "/"))
}

// Completion scripts expand what they are given, so only plain names are offered.
var plainName = regexp.MustCompile(`^[\pL\pN_.@+-]+$`)

func (a *app) completePath(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
	defer cancel()
	c, err := a.connect(ctx)
	if err != nil {
		return nil, directive
	}
	defer c.Close()
	dir, prefix := path.Split(typed)
	dir = path.Join("/", dir)
	names, _, _ := c.Children(ctx, dir) // a prompt is no place for an error
	var paths []string
	for _, name := range names {
		if strings.HasPrefix(name, prefix) && plainName.MatchString(name) {
			paths = append(paths, path.Join(dir, name))
		}
	}
	slices.Sort(paths)
	return paths, directive
}
