package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/syntax"
)

// explainVacancy says what is at a path where no one holds or waits. It is a remark beside a
// result, so it does not fail, and spends little time on a large tree.
func (a *app) explainVacancy(ctx context.Context, c *client.Client, path string) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	tree, err := a.walk(ctx, c, path, 0)
	if errors.Is(err, client.ErrNoNode) {
		return explainAbsence(ctx, c, path)
	}
	advice := fmt.Sprintf("see \"docent lock list %s\"", path)
	if err != nil {
		return "locks below it could not be counted; " + advice
	}
	switch below := len(sitesIn(tree)); {
	case below == 1:
		return "it is a directory, with 1 lock or election in use below it; " + advice
	case below > 1:
		return fmt.Sprintf("it is a directory, with %d locks or elections in use below it; %s", below, advice)
	case len(tree.refusals()) > 0:
		return "it is free, but some znodes below it cannot be read"
	case len(tree.children) > 0:
		return "it is free, and nothing below it is held either"
	}
	return "its znode exists, and it is free"
}

// explainAbsence cannot tell a free lock from a mistake, since ZooKeeper removes empty
// containers, parents included. Where the path stops existing is the best clue.
func explainAbsence(ctx context.Context, c *client.Client, path string) string {
	text := "there is no such znode, so either the path is mistyped, or it is free and ZooKeeper has removed its empty znode"
	for path != "/" {
		path = syntax.Parent(path)
		if exists, _, err := c.Exists(ctx, path); err != nil {
			return text
		} else if exists {
			return fmt.Sprintf("%s; \"docent lock list %s\" shows what is in use nearby", text, path)
		}
	}
	return text + "; the chroot in the connect string does not exist either"
}
