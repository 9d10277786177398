package shard

import (
	"context"
	"fmt"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/latest"
	"github.com/zkdocent/docent/recipes"
)

// Read returns who owns the shards at path. It needs neither the count nor an ID. It sees
// every change that finished before the call, so it needs a server with a quorum. It reads
// every shard, so use [Observe] to route requests.
func Read(ctx context.Context, c *client.Client, path string) (Status, error) {
	status, err := layout(path).read(ctx, c)
	if err != nil {
		return Status{}, &client.Error{Op: "read the shards of", Path: path, Err: err}
	}
	return status, nil
}

func (l layout) read(ctx context.Context, c *client.Client) (Status, error) {
	mirror, err := l.mirror(c)
	if err != nil {
		return Status{}, err
	}
	defer mirror.Close()
	if err := mirror.Wait(ctx); err != nil {
		return Status{}, err
	}
	census := newCensus(l)
	for _, node := range mirror.Entries() {
		census.add(node)
	}
	return census.status()
}

func (l layout) mirror(c *client.Client) (*recipes.Mirror, error) {
	if err := client.ValidatePath(string(l)); err != nil {
		return nil, err
	}
	return recipes.NewMirror(c, recipes.ScopeTree, l.workers(), l.assignments(), l.shards(), l.drains(), l.failures())
}

// Observe returns a channel that starts with the status of the shards at path, once that has
// been read, and keeps only the newest for a slow reader. It writes nothing, and carries on
// through outages and errors. The channel closes when ctx ends, or after a status that says
// that the client is closed or the path invalid.
//
// It reads only the nodes that change, but each status is a whole copy.
func Observe(ctx context.Context, c *client.Client, path string) <-chan Status {
	return latest.Stream(ctx, func(status *latest.Value[Status]) {
		o := &observer{layout: layout(path), status: status}
		err := o.follow(ctx, c)
		if ctx.Err() == nil {
			o.publish(Status{}, err)
		}
	})
}

// An observer turns what one call of Observe reads into statuses.
type observer struct {
	layout    layout
	status    *latest.Value[Status]
	last      Status // shares no memory with what a reader has, which may sort it
	published bool
}

func (o *observer) follow(ctx context.Context, c *client.Client) error {
	mirror, err := o.layout.mirror(c)
	if err != nil {
		return err
	}
	defer mirror.Close()
	census := newCensus(o.layout)
	for update := range mirror.Updates(ctx) {
		census.apply(update.Changes)
		if update.Stale {
			o.publish(Status{}, client.ErrConnectionLost)
		} else {
			o.publish(census.status())
		}
	}
	return client.ErrClosed // Nothing else but ctx ends the updates.
}

// publish passes on next, or else the last status with err. It drops one that says nothing new.
func (o *observer) publish(next Status, err error) {
	if err != nil {
		next = o.last
		next.Err = &client.Error{Op: "observe", Path: string(o.layout), Err: err}
	}
	same := slices.Equal(next.Shards, o.last.Shards) && slices.Equal(next.Workers, o.last.Workers) &&
		slices.Equal(next.Drained, o.last.Drained) && fmt.Sprint(next.Err) == fmt.Sprint(o.last.Err)
	if !same || !o.published {
		o.last, o.published = next, true
		o.status.Set(Status{slices.Clone(next.Shards), slices.Clone(next.Workers), slices.Clone(next.Drained), next.Err})
	}
}
