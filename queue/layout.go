package queue

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/sequence"
)

const (
	simplePrefix = "qn-"
	framedPrefix = "queue-"
	idlePrefix   = "idle-"
	notePrefix   = "dead-"

	priorityDigits = 1 + 8
)

// A layout says what a queue's znodes are called.
type layout struct {
	dir    string
	claims string // the directory with a node for each claimed item

	framed, prioritized, delayed bool
}

// workDir is the queue's one child that is no item. It has the receipts, and
// without a lock path the claims.
//
// Curator passes over it, and its name sorts behind every item's. That matters
// to a DistributedDelayQueue, which sets its timer by the first child alone and
// takes a name with no time in it for overdue.
func (l layout) workDir() string {
	if l.framed {
		return path.Join(l.dir, "work|7FFFFFFFFFFF|")
	}
	return path.Join(l.dir, "work")
}

func (l layout) itemPath(name string) string  { return path.Join(l.dir, name) }
func (l layout) claimPath(name string) string { return path.Join(l.claims, name) }

// notePath is where a dead letter has its note. An item cannot have a child, or Java could not delete it.
func (l layout) notePath(name string) string { return path.Join(l.workDir(), notePrefix+name) }

func (l layout) prefixes() (own, other string) {
	if l.framed {
		return framedPrefix, simplePrefix
	}
	return simplePrefix, framedPrefix
}

// entryOf returns nil if the name is not that of an item.
func (l layout) entryOf(name string) *entry {
	prefix, _ := l.prefixes()
	return parseName(name, prefix)
}

// stem returns what a new item is called, up to its number.
func (l layout) stem(mark string) string {
	prefix, _ := l.prefixes()
	return prefix + mark
}

func priorityMark(priority int32) string {
	if priority < 0 {
		return fmt.Sprintf("0%08X", uint32(priority))
	}
	return fmt.Sprintf("1%08X", priority)
}

func dueMark(due time.Time) string { return fmt.Sprintf("|%08X|", max(due.UnixMilli(), 1)) }

func (l layout) defaultMark() string {
	switch {
	case l.prioritized:
		return priorityMark(0)
	case l.delayed:
		return dueMark(time.Now())
	}
	return ""
}

// markFor returns the mark of an item that comes from another queue. It keeps its priority unless this
// queue has delays, and its due time only if so.
func (l layout) markFor(e *entry) string {
	hasPriority := e.mark == priorityMark(e.priority)
	if l.delayed && e.due != 0 || !l.delayed && hasPriority {
		return e.mark
	}
	return l.defaultMark()
}

// listableBacklog keeps a listing within the 1 MiB that a Java client accepts.
func (l layout) listableBacklog() int {
	const most, listingSize, lengthSize = 50_000, 1_000_000, 4
	return min(most, listingSize/(lengthSize+len(l.stem(l.defaultMark()))+sequence.Digits))
}

// creations returns how many children a node has had.
func creations(stat client.Stat) int64 { return sequence.Next(stat.ChildVersion, stat.NumChildren) }

// sequential reports whether the server can have numbered a child of parent.
func sequential(name string, parent client.Stat) bool {
	number, ok := sequence.Number(name)
	return ok && number < creations(parent)
}

// A listing is what the children of a queue show.
type listing struct {
	entries    []*entry // in the order of delivery
	generation int64    // the czxid of the queue; zero if it is missing
	creations  int64
	hasWorkDir bool
}

// parse fails if the children are of another layout or protocol.
func (l layout) parse(names []string, stat client.Stat) (listing, error) {
	own, other := l.prefixes()
	entries := make([]*entry, 0, len(names))
	for _, name := range names {
		e := parseName(name, own)
		switch {
		case e != nil:
			entries = append(entries, e)
		case parseName(name, other) != nil:
			return listing{}, fmt.Errorf("%w: found %q (see WithLockPath)", ErrIncompatible, name)
		case sequential(name, stat) && !znodes.IsKeep(name):
			return listing{}, fmt.Errorf("%w: found %q, a sequential node of another protocol", ErrIncompatible, name)
		}
	}
	slices.SortFunc(entries, l.compare)
	return listing{entries, stat.Czxid, creations(stat), slices.Contains(names, path.Base(l.workDir()))}, nil
}

// compare is the order of delivery.
func (l layout) compare(a, b *entry) int {
	if l.delayed && a.due != b.due {
		return cmp.Compare(a.due, b.due)
	}
	return cmp.Or(cmp.Compare(a.priority, b.priority), strings.Compare(a.number, b.number), strings.Compare(a.name, b.name))
}
