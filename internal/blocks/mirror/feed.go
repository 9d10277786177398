package mirror

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
)

// A Difference is what a reader last saw of a node, and what the mirror has now. Old is nil for a node
// that was added, and New for one that was removed.
type Difference struct {
	Path     string
	Old, New *client.Entry
}

// An Update is all that has happened since a reader's last one.
type Update struct {
	Differences    []Difference // sorted by path
	Stale, Partial bool
}

// A feed is one reader's backlog, under the mirror's mutex. It cannot outgrow
// the nodes that the reader knows plus those that exist.
type feed struct {
	seen map[string]*client.Entry // what the reader last saw of each node that has changed since; nil if it is new
	news chans.Bell
}

// note records a change. A node that is back as the reader saw it drops out.
func (f *feed) note(path string, old, current *client.Entry) {
	if seen, noted := f.seen[path]; noted {
		old = seen
	}
	if old == current {
		delete(f.seen, path)
	} else {
		f.seen[path] = old
	}
}

// Updates yields the whole copy once it is loaded, and then each difference, until ctx ends or the
// mirror is closed.
func (m *Mirror) Updates(ctx context.Context) iter.Seq[Update] {
	return func(yield func(Update) bool) {
		select {
		case <-m.loaded:
		case <-m.done:
		case <-ctx.Done():
		}
		if !chans.Closed(m.loaded) {
			return
		}
		f := m.subscribe()
		defer m.unsubscribe(f)
		var previous *Update
		for ctx.Err() == nil {
			closed := chans.Closed(m.done) // This is read first, so that the last update misses nothing.
			update := m.drain(f)
			if update.isNewsAfter(previous) && !yield(update) {
				return
			}
			if closed {
				return
			}
			previous = &Update{Stale: update.Stale, Partial: update.Partial}
			select {
			case <-f.news:
			case <-m.done:
			case <-ctx.Done():
			}
		}
	}
}

func (u Update) isNewsAfter(previous *Update) bool {
	return previous == nil || len(u.Differences) > 0 || u.Stale != previous.Stale || u.Partial != previous.Partial
}

// wakeFeeds needs m.mu.
func (m *Mirror) wakeFeeds() {
	for f := range m.feeds {
		f.news.Ring()
	}
}

func (m *Mirror) subscribe() *feed {
	m.mu.Lock()
	defer m.mu.Unlock()
	f := &feed{seen: make(map[string]*client.Entry, len(m.entries)), news: chans.NewBell()}
	for path := range m.entries {
		f.seen[path] = nil
	}
	m.feeds[f] = struct{}{}
	return f
}

func (m *Mirror) unsubscribe(f *feed) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.feeds, f)
}

// drain empties a reader's backlog.
func (m *Mirror) drain(f *feed) Update {
	m.mu.Lock()
	differences := make([]Difference, 0, len(f.seen))
	for path, old := range f.seen {
		differences = append(differences, Difference{path, old, m.entries[path]})
	}
	update := Update{differences, m.stale, m.partial}
	f.seen = make(map[string]*client.Entry) // A cleared map would stay as slow to range over as when it was large.
	m.mu.Unlock()
	slices.SortFunc(differences, func(a, b Difference) int { return strings.Compare(a.Path, b.Path) })
	return update
}
