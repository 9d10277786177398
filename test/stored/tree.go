package main

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/zkdocent/docent/client"
)

// A node is what a recipe can learn of a znode, less its times and transaction IDs.
type node struct {
	Path         string
	Data         []byte
	Version      int32 // A queue counts an item's attempts with it.
	ChildVersion int32 // With Children, it gives the next sequence number.
	Children     int
	Ephemeral    bool `json:",omitempty"`
	Container    bool `json:",omitempty"`
}

// dump returns the nodes below dir, each before its children. It cannot tell which are containers.
func dump(ctx context.Context, c *client.Client, dir string) ([]node, error) {
	names, _, err := c.Children(ctx, dir)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	var nodes []node
	for _, name := range names {
		child := path.Join(dir, name)
		data, stat, err := c.Get(ctx, child)
		if err != nil {
			return nil, err
		}
		below, err := dump(ctx, c, child)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node{
			Path: child, Data: data, Version: stat.Version, ChildVersion: stat.ChildVersion,
			Children: stat.NumChildren, Ephemeral: stat.EphemeralOwner != 0,
		})
		nodes = append(nodes, below...)
	}
	return nodes, nil
}

// reapingTime is several of the passes in which zktest's server deletes empty containers.
const reapingTime = 2 * time.Second

// markContainers finds the containers, and destroys the tree. A server tells no client
// which nodes they are, so it empties each level in turn and sees which the server deletes.
// The sessions that own the ephemeral nodes must have ended.
func markContainers(ctx context.Context, c *client.Client, nodes []node) {
	levels := make(map[int][]*node)
	for i := range nodes {
		if n := &nodes[i]; !n.Ephemeral {
			depth := strings.Count(n.Path, "/")
			levels[depth] = append(levels[depth], n)
		}
	}
	for depth := len(levels); depth > 0; depth-- {
		time.Sleep(reapingTime)
		for _, n := range levels[depth] {
			err := c.Delete(ctx, n.Path, client.AnyVersion)
			if n.Container = errors.Is(err, client.ErrNoNode); !n.Container {
				check(err)
			}
		}
	}
}
