package naming

import (
	"context"
	"errors"
	"path"
	"slices"
	"sync"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
)

// A Registry is the services under one path. It keeps no state of its own, and
// is safe for concurrent use.
type Registry struct {
	client  *client.Client
	base    string
	options options
}

// New does no I/O. A bad path shows in the first call. Spring Cloud's base path
// is "/services".
func New(c *client.Client, base string, opts ...Option) *Registry {
	return &Registry{c, base, options{cooldown: defaultCooldown}.with(opts)}
}

// Names returns the names of all services, sorted. One whose last instance has
// gone stays until the server reaps its node.
func (r *Registry) Names(ctx context.Context) ([]string, error) {
	return childNames(ctx, r.client, r.base)
}

// Lookup reads a service's instances once, sorted by ID, whether or not they are
// available. It logs and leaves out those that are malformed or unreadable.
func (r *Registry) Lookup(ctx context.Context, name string) ([]Instance, error) {
	dir, err := r.servicePath("look up in", name)
	if err != nil {
		return nil, err
	}
	entries, err := readChildren(ctx, r.client, dir)
	var instances []Instance
	for _, entry := range entries {
		if in, err := decodeInstance(entry); err != nil {
			r.client.Logger().Warn(malformedMessage, "error", err)
		} else {
			instances = append(instances, in)
		}
	}
	return instances, err
}

const malformedMessage = "passing over a service instance"

func (r *Registry) servicePath(op, name string) (string, error) {
	dir, err := childPath(r.base, "service name", name)
	if err != nil {
		return "", &client.Error{Op: op, Path: r.base, Err: err}
	}
	return dir, nil
}

func childNames(ctx context.Context, c *client.Client, dir string) ([]string, error) {
	names, _, err := c.Children(ctx, dir)
	if errors.Is(err, client.ErrNoNode) {
		return nil, nil
	}
	slices.Sort(names)
	return names, err
}

// readChildren reads dir's children with pipelined requests and no watches. One
// that the ACL hides has its Err set.
func readChildren(ctx context.Context, c *client.Client, dir string) ([]recipes.Entry, error) {
	const window = 64
	names, err := childNames(ctx, c, dir)
	if err != nil {
		return nil, err
	}
	var entries []recipes.Entry
	for names := range slices.Chunk(names, window) {
		batch := make([]recipes.Entry, len(names))
		var reads sync.WaitGroup
		for i, name := range names {
			reads.Go(func() {
				e := &batch[i]
				e.Path = path.Join(dir, name)
				e.Data, e.Stat, e.Err = c.Get(ctx, e.Path)
			})
		}
		reads.Wait()
		for _, e := range batch {
			if e.Err == nil || errors.Is(e.Err, client.ErrNoAuth) {
				entries = append(entries, e)
			} else if !errors.Is(e.Err, client.ErrNoNode) {
				return nil, e.Err
			}
		}
	}
	return entries, nil
}
