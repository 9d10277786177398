package queue

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/sequence"
)

const (
	simplePrefix = "qn-"
	framedPrefix = "queue-"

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

func (l layout) prefixes() (own, other string) {
	if l.framed {
		return framedPrefix, simplePrefix
	}
	return simplePrefix, framedPrefix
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

// listableBacklog keeps a listing within the 1 MiB that a Java client accepts.
func (l layout) listableBacklog() int {
	const most, listingSize, lengthSize = 50_000, 1_000_000, 4
	return min(most, listingSize/(lengthSize+len(l.stem(l.defaultMark()))+sequence.Digits))
}

// creations returns how many children a node has had.
func creations(stat client.Stat) int64 { return sequence.Next(stat.ChildVersion, stat.NumChildren) }

// An entry is an item as a listing shows it, and what its Queue has learned of it since.
type entry struct {
	name     string
	number   string // with the suffixes of a part, if it was split off
	hash     uint32 // of the name
	due      int64  // in Unix milliseconds
	priority int32
	marked   bool // with a priority or a time

	gone, undeliverable bool
	held                int       // how many deliveries of it are in backlog.held
	attempts            int       // so far,
	attemptsSeen        time.Time // as first read at this time
}

// sequential reports whether the server can have numbered a child of parent.
func sequential(name string, parent client.Stat) bool {
	number, ok := sequence.Number(name)
	return ok && number < creations(parent)
}

// parse returns the items among the queue's children, in the order of delivery.
func (l layout) parse(names []string, stat client.Stat) ([]*entry, error) {
	own, other := l.prefixes()
	entries := make([]*entry, 0, len(names))
	for _, name := range names {
		if e := parseName(name, own); e != nil {
			entries = append(entries, e)
		} else if parseName(name, other) != nil {
			return nil, fmt.Errorf("%w: found %q (see WithLockPath)", ErrIncompatible, name)
		} else if sequential(name, stat) && !znodes.IsKeep(name) {
			return nil, fmt.Errorf("%w: found %q, a sequential node of another protocol", ErrIncompatible, name)
		}
	}
	slices.SortFunc(entries, l.compare)
	return entries, nil
}

// compare is the order of delivery.
func (l layout) compare(a, b *entry) int {
	if l.delayed && a.due != b.due {
		return cmp.Compare(a.due, b.due)
	}
	return cmp.Or(cmp.Compare(a.priority, b.priority), strings.Compare(a.number, b.number), strings.Compare(a.name, b.name))
}

// parseName accepts any mark or none, since Curator drops it when it requeues.
func parseName(name, prefix string) *entry {
	rest, ok := strings.CutPrefix(name, prefix)
	end := len(rest)
	for end > partSuffixSize && rest[end-partSuffixSize] == '.' {
		end -= partSuffixSize
	}
	if _, numbered := sequence.Number(rest[:end]); !ok || !numbered {
		return nil
	}
	mark := rest[:end-sequence.Digits]
	e := &entry{name: name, number: rest[len(mark):], hash: crc32.ChecksumIEEE([]byte(name)), marked: mark != ""}
	if strings.HasPrefix(mark, "|") {
		if due, err := strconv.ParseInt(strings.Trim(mark, "|"), 16, 64); err == nil {
			e.due = due
		}
	} else if len(mark) == priorityDigits {
		if priority, err := strconv.ParseUint(mark[1:], 16, 32); err == nil {
			e.priority = int32(priority)
		}
	}
	return e
}
