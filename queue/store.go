package queue

import (
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/errs"
)

// A store reads and writes a queue's znodes. It remembers nothing, so it can be copied.
type store struct {
	layout
	client     *client.Client
	maxBacklog int
	invalid    error // what is wrong with the arguments of New
}

// patient returns a store whose calls wait through any outage.
func (q store) patient() store {
	q.client = q.client.Patient()
	return q
}

// list finds no items in a missing queue.
func (q store) list(ctx context.Context) (listing, error) {
	names, stat, err := q.client.Children(ctx, q.dir)
	if err != nil {
		return listing{}, errs.Ignore(err, client.ErrNoNode)
	}
	return q.parse(names, stat)
}

// listNow is list after every write that finished before the call.
func (q store) listNow(ctx context.Context) (listing, error) {
	if q.invalid != nil {
		return listing{}, q.invalid
	}
	if err := q.client.CatchUp(ctx, q.dir); err != nil {
		return listing{}, err
	}
	return q.list(ctx)
}

func (q store) readItems(ctx context.Context, entries []*entry) ([]client.Entry, error) {
	return q.client.GetMany(ctx, pathsOf(entries, q.itemPath)...)
}

// probe reports which of the nodes exist. They have no children, so a listing is the smallest reply that
// many reads can share: 13 bytes for each.
func (q store) probe(ctx context.Context, paths []string) (exists []bool, _ error) {
	listings, err := q.client.ChildrenMany(ctx, paths...)
	for _, l := range listings {
		exists = append(exists, !errors.Is(l.Err, client.ErrNoNode))
	}
	return exists, err
}

// useReceipt is [client.Client.UseReceipt], and creates the queue if need be.
func (q store) useReceipt(ctx context.Context, write func(*client.Receipt) error) error {
	var written error
	err := q.client.UseReceipt(ctx, q.workDir(), func(r *client.Receipt) error {
		written = write(r)
		return written
	})
	if !errors.Is(err, client.ErrNoNode) || errors.Is(err, written) {
		return err
	}
	// No Docent client is using the path, so another protocol may be. A producer need
	// not be allowed to list it.
	if _, err := q.list(ctx); errs.Ignore(err, client.ErrNoAuth) != nil {
		return err
	}
	if q.framed {
		if err := calls.Ensure(ctx, q.client, q.dir, nil); err != nil {
			return err
		}
	}
	return q.client.UseReceipt(ctx, q.workDir(), write, client.WithContainerParents())
}

func (q store) fail(op string, err error) error {
	if err == nil {
		return nil
	}
	return &client.Error{Op: op + " queue", Path: q.dir, Err: err}
}
