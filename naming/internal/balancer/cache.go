package balancer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/zkdocent/docent/recipes"
)

// A Cache has the services that a Balancer watches. One that is evicted
// lives on until its requests are over.
type Cache struct {
	Limit int
	// Watch starts to follow a service, and must not wait.
	Watch func(ctx context.Context, name string) (Service, error)

	mu      sync.Mutex
	entries map[string]*cachedService
	closed  bool
	clock   uint64
}

type cachedService struct {
	Service
	lastUse uint64
	users   int // requests, and the cache itself
}

// acquire returns the service once it is loaded.
func (c *Cache) acquire(ctx context.Context, name string) (_ Service, release func(), _ error) {
	entry, evicted, err := c.enter(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	if evicted != nil {
		c.leave(evicted)
	}
	if err := entry.AwaitLoad(ctx); err != nil {
		c.leave(entry)
		return nil, nil, err
	}
	return entry.Service, func() { c.leave(entry) }, nil
}

func (c *Cache) enter(ctx context.Context, name string) (entry, evicted *cachedService, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, nil, fmt.Errorf("use the transport: %w", recipes.ErrStopped)
	}
	entry = c.entries[name]
	if entry == nil {
		service, err := c.Watch(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		if len(c.entries) >= c.Limit {
			evicted = c.evict()
		}
		entry = &cachedService{Service: service, users: 1}
		if c.entries == nil {
			c.entries = make(map[string]*cachedService)
		}
		c.entries[name] = entry
	}
	c.clock++
	entry.lastUse = c.clock
	entry.users++
	return entry, evicted, nil
}

// evict spares services with instances, so that a run of unknown names does not
// cost the lists that carry the program through an outage.
func (c *Cache) evict() *cachedService {
	worth := func(name string) uint64 {
		entry := c.entries[name]
		if entry.HasInstances() {
			return entry.lastUse + c.clock
		}
		return entry.lastUse
	}
	name := slices.MinFunc(slices.Collect(maps.Keys(c.entries)), func(a, b string) int { return cmp.Compare(worth(a), worth(b)) })
	defer delete(c.entries, name)
	return c.entries[name]
}

func (c *Cache) leave(entry *cachedService) {
	c.mu.Lock()
	entry.users--
	last := entry.users == 0
	c.mu.Unlock()
	if last {
		_ = entry.Close()
	}
}

// Close stops watching. Later requests fail.
func (c *Cache) Close() {
	c.mu.Lock()
	entries := c.entries
	c.entries = nil
	c.closed = true
	c.mu.Unlock()
	for _, entry := range entries {
		_ = entry.Close() // This wakes the requests that wait for it to load.
	}
}
