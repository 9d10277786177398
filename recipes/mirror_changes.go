package recipes

import (
	"fmt"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/mirror"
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

	// Partial says that changes came faster than the mirror could read them, so the copy
	// may have half of a transaction. An update that is not partial follows once it has
	// caught up, even if that has no changes.
	Partial bool
}

func updateOf(u mirror.Update) Update {
	update := Update{Stale: u.Stale, Partial: u.Partial}
	update.Changes = slices.Grow(update.Changes, len(u.Differences))
	for _, d := range u.Differences {
		update.Changes = append(update.Changes, changeOf(d))
	}
	return update
}

func changeOf(d mirror.Difference) Change {
	switch {
	case d.Old == nil:
		return Change{Kind: NodeAdded, Path: d.Path, New: *d.New}
	case d.New == nil:
		return Change{Kind: NodeRemoved, Path: d.Path, Old: *d.Old}
	case d.Old.Err == nil && d.New.Err == nil && !mirror.SameNode(d.Old.Stat, d.New.Stat):
		return Change{NodeRecreated, d.Path, *d.Old, *d.New}
	default:
		return Change{NodeUpdated, d.Path, *d.Old, *d.New}
	}
}
