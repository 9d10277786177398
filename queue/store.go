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

// entries lists the items. A missing queue has none.
func (q store) entries(ctx context.Context) ([]*entry, error) {
	names, stat, err := q.client.Children(ctx, q.dir)
	if err != nil {
		return nil, errs.Ignore(err, client.ErrNoNode)
	}
	return q.parse(names, stat)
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
	if _, err := q.entries(ctx); errs.Ignore(err, client.ErrNoAuth) != nil {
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
