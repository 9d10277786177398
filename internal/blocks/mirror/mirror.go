// Package mirror keeps a local copy of nodes current through any outage. Package recipes is its
// public face, and says what users may rely on.
//
// There are two copies. One goroutine, the copier, works on a private one, and commits its changes to
// the [Mirror] that readers see. Read it in this order:
//
//   - copier.go has the rounds, and the rule for when to commit.
//   - notices.go collects what the watches tell.
//   - tree.go is the private copy, and read.go brings it up to date.
//   - mirror.go is the committed copy, and feed.go tells each reader what has changed in that.
package mirror

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/chans"
)

// A Mirror is the copy that readers see. Only its copier changes it, in commit and setStale.
type Mirror struct {
	client *client.Client
	paths  []string
	life   context.Context
	stop   context.CancelFunc
	loaded chan struct{} // closed by the first commit
	done   chan struct{} // closed when the copier has ended

	// mu guards the rest.
	mu      sync.RWMutex
	entries map[string]*client.Entry // by path; an entry is replaced, and never changed
	stale   bool                     // the copy may be missing changes
	partial bool                     // the last commit may have left half of a transaction
	feeds   map[*feed]struct{}
}

// New starts to copy the given paths, which need not exist. It does not
// wait; see [Mirror.Wait]. The mirror runs until it or the client is closed.
func New(c *client.Client, scope Scope, paths ...string) (*Mirror, error) {
	if scope < ScopeNode || scope > ScopeTree || len(paths) == 0 {
		return nil, fmt.Errorf("%w: a mirror needs a valid scope and a path", client.ErrBadArguments)
	}
	for i, path := range paths {
		if err := scope.checkRoot(path, paths[:i]); err != nil {
			return nil, &client.Error{Op: "mirror", Path: path, Err: err}
		}
	}
	m := &Mirror{
		client:  c,
		paths:   slices.Clone(paths),
		loaded:  make(chan struct{}),
		done:    make(chan struct{}),
		entries: make(map[string]*client.Entry),
		stale:   true,
		feeds:   make(map[*feed]struct{}),
	}
	m.life, m.stop = context.WithCancel(context.Background())
	go newCopier(m, scope).run()
	return m, nil
}

// Wait waits until the mirror has been loaded for the first time. The copy then has every
// write that finished before [New] was called, so this needs a server with a quorum.
func (m *Mirror) Wait(ctx context.Context) error {
	if chans.Closed(m.loaded) {
		return nil
	}
	if err := m.awaitLoad(ctx); err != nil {
		return &client.Error{Op: "load", Path: m.paths[0], Err: err}
	}
	return nil
}

// awaitLoad applies the retry policy to every outage before the load has ended. A server
// that is cut off takes the first request, and the connection fails only later.
func (m *Mirror) awaitLoad(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	states := m.client.Observe(ctx)
	for {
		select {
		case <-m.loaded:
			return nil
		case <-m.done:
			return again.WhyStopped(m.client)
		case <-states: // The channel closes when ctx ends, which again.AwaitConnection reports.
			if err := again.AwaitConnection(ctx, m.life, m.client); err != nil {
				return err
			}
		}
	}
}

// Get returns the copy of one node.
func (m *Mirror) Get(path string) (client.Entry, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if entry := m.entries[path]; entry != nil {
		return *entry, true
	}
	return client.Entry{}, false
}

// Entries returns the whole copy, sorted by path.
func (m *Mirror) Entries() []client.Entry {
	m.mu.RLock()
	entries := make([]client.Entry, 0, len(m.entries))
	for entry := range maps.Values(m.entries) {
		entries = append(entries, *entry)
	}
	m.mu.RUnlock()
	slices.SortFunc(entries, func(a, b client.Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries
}

// Stale reports whether the mirror may be missing changes: before it is loaded,
// from a loss of the connection until it has caught up, and once it is closed.
func (m *Mirror) Stale() bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.stale
}

// Close stops the mirror and drops its watches. The copy can still be read. It always
// returns nil.
func (m *Mirror) Close() error {
	m.stop()
	<-m.done
	return nil
}

// commit shows readers a set of changes at once, in which a nil entry is a removal. It
// returns the entries that have become unreadable.
func (m *Mirror) commit(changes iter.Seq2[string, *client.Entry], partial bool) (unreadable []*client.Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for path, entry := range changes {
		for f := range m.feeds {
			f.note(path, m.entries[path], entry)
		}
		if entry == nil {
			delete(m.entries, path)
			continue
		}
		m.entries[path] = entry
		if entry.Err != nil {
			unreadable = append(unreadable, entry)
		}
	}
	m.stale, m.partial = false, partial
	m.wakeFeeds()
	if !chans.Closed(m.loaded) {
		close(m.loaded)
	}
	return unreadable
}

func (m *Mirror) setStale() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stale = true
	m.wakeFeeds()
}
