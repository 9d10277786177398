package queue

import (
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/sequence"
	"github.com/zkdocent/docent/retry"
)

// An entry is an item as its name shows it, and what has been learned of it since.
type entry struct {
	name     string
	mark     string // the part of the name that has a priority or a time
	number   string // with the suffixes of a part, if it was split off
	hash     uint32 // of the name
	due      int64  // in Unix milliseconds
	priority int32

	state   state
	round   int      // of the backlog, in which the state was learned
	content *content // if it has been read ahead

	attempts     int       // so far
	attemptsSeen time.Time // when that number was first read
	shelvedUntil time.Time // zero unless it has been found undeliverable
}

// A state says who has an item.
type state uint8

const (
	unclaimed state = iota
	claimed         // by another consumer, or by a delivery of this one that has ended
	held            // by a delivery of this consumer
	gone
)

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
	e := &entry{name: name, mark: mark, number: rest[len(mark):], hash: crc32.ChecksumIEEE([]byte(name))}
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

// A backoff has the wait after each attempt, and the last one serves for all that follow. A scan asks
// for it too often to work it out each time. Nil means no wait.
type backoff []time.Duration

func newBackoff(first, longest time.Duration) backoff {
	policy := retry.Exponential(first, retry.WithMaxDelay(longest), retry.WithoutJitter())
	b := make(backoff, 64) // So many doublings reach any limit.
	for i := range b {
		b[i] = policy.Delay(i)
	}
	return b
}

// restsUntil returns when the entry may be tried again. A back-off counts from when this consumer first
// saw so many attempts. So it also follows a crash, and needs neither a claim nor another machine's clock.
func (e *entry) restsUntil(b backoff) time.Time {
	if b == nil || e.attempts == 0 {
		return e.shelvedUntil
	}
	return later(e.shelvedUntil, e.attemptsSeen.Add(b[min(e.attempts, len(b))-1]))
}

// readyAt returns when an item that was created then could first be taken.
func (e *entry) readyAt(created time.Time) time.Time { return later(created, time.UnixMilli(e.due)) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// A content is what the node of an entry has.
type content struct {
	data  []byte
	stat  client.Stat
	items [][]byte // a node from Curator's putMulti has several
	err   error    // why it cannot be delivered
	read  int      // which of its reader's reads has found it
}

func (l layout) contentOf(node client.Entry) *content {
	c := &content{data: node.Data, stat: node.Stat, err: node.Err}
	if c.err == nil {
		c.items, c.err = l.decode(c.data)
	}
	return c
}

func (c *content) isPlain() bool { return c.err == nil && len(c.items) == 1 }

var errNotDue = errors.New("its name has a due time, which needs WithDelays, or a DistributedIdQueue id that reads as one")

// idOf joins an item's name with the transaction that created it. The name alone comes back when
// an empty queue has been reaped.
func idOf(name string, stat client.Stat) string {
	if stat.Czxid == 0 { // The item may not be read.
		return name
	}
	return fmt.Sprintf("%s@%x", name, stat.Czxid)
}

func nameIn(id string) string {
	if at := strings.LastIndexByte(id, '@'); at >= 0 {
		return id[:at]
	}
	return id
}

func pathsOf(entries []*entry, pathOf func(name string) string) []string {
	paths := make([]string, len(entries))
	for i, e := range entries {
		paths[i] = pathOf(e.name)
	}
	return paths
}
