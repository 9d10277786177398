package recipes

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
)

// A ChangeKind says what has happened to a node.
type ChangeKind int

// The kinds of change.
const (
	NodeAdded     ChangeKind = iota + 1
	NodeUpdated              // was written, or became readable or unreadable
	NodeRecreated            // was deleted, and another has its path
	NodeRemoved
)

func (k ChangeKind) String() string {
	if k < NodeAdded || k > NodeRemoved {
		return fmt.Sprintf("ChangeKind(%d)", int(k))
	}
	return [...]string{"added", "updated", "recreated", "removed"}[k-NodeAdded]
}

// A Change is the difference between what a reader last saw of a node and what
// the mirror has now.
type Change struct {
	Kind     ChangeKind
	Path     string
	Old, New client.Entry // zero for a node that was added or removed, respectively
}

// An Update is all that has happened since a reader's last one.
type Update struct {
	Changes []Change // sorted by path, so a parent comes before its children
	Stale   bool
}

// Updates yields the whole copy as additions once it is loaded, and then each
// difference, until ctx ends or the mirror is closed. A slow reader does not
// hold the mirror up: it gets one change for a node, however many there were.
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
		for first, stale := true, false; ctx.Err() == nil; first = false {
			last := chans.Closed(m.done)
			update := m.drain(f)
			if (first || len(update.Changes) > 0 || update.Stale != stale) && !yield(update) || last {
				return
			}
			stale = update.Stale
			select {
			case <-f.news:
			case <-m.done:
			case <-ctx.Done():
			}
		}
	}
}

// A feed is one reader's backlog, under the mirror's mutex. It cannot outgrow
// the nodes that the reader knows plus those that exist.
type feed struct {
	seen map[string]*client.Entry // of each node that has changed since; nil if it is new
	news chans.Bell
}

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

func (m *Mirror) drain(f *feed) Update {
	m.mu.Lock()
	update := Update{Stale: m.stale}
	for path, old := range f.seen {
		update.Changes = append(update.Changes, changeOf(path, old, m.entries[path]))
	}
	f.seen = make(map[string]*client.Entry) // a cleared map would stay as slow to range over as it was large
	m.mu.Unlock()
	slices.SortFunc(update.Changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return update
}

func changeOf(path string, old, current *client.Entry) Change {
	switch {
	case old == nil:
		return Change{Kind: NodeAdded, Path: path, New: *current}
	case current == nil:
		return Change{Kind: NodeRemoved, Path: path, Old: *old}
	case old.Err == nil && current.Err == nil && !sameNode(old.Stat, current.Stat):
		return Change{NodeRecreated, path, *old, *current}
	default:
		return Change{NodeUpdated, path, *old, *current}
	}
}

// A rebuilt ensemble uses zxids over again, so they are only ever compared for
// equality, and together with the time.
func sameNode(a, b client.Stat) bool { return a.Czxid == b.Czxid && a.Created.Equal(b.Created) }

func sameData(a, b client.Stat) bool {
	return sameNode(a, b) && a.Mzxid == b.Mzxid && a.Modified.Equal(b.Modified)
}
