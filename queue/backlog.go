package queue

import (
	"slices"
	"time"
)

// A backlog knows which of a queue's items are free, and in what order. It does no I/O and reads no
// clock. The feed and the reader tell it what the servers have said.
//
// These hold at all times:
//
//   - The entries are in the order of delivery, and each name is there once.
//   - The field creations counts only children that the backlog has heard of, and each once. So if the
//     queue's stat shows the same number, a listing would show no new item.
//   - An entry that is gone stays gone. Any other state may be out of date. That costs a request but
//     breaks no guarantee, since a claim commits only if its item is unclaimed and unchanged.
//   - Only an unclaimed entry has content.
type backlog struct {
	layout
	entries    []*entry
	generation int64 // the czxid of the queue; zero if it is missing, or has not been listed
	creations  int64 // how many children the queue is known to have had
	hasWorkDir bool
	ranked     bool // a new item can overtake others

	round int // what is known of an entry's state counts only in the round in which it was learned

	lane    lane
	retried bool // the last items that were claimed had failed before
}

// A wish is what one take asks of a backlog.
type wish struct {
	limit   int     // of items
	room    int     // for their data, in bytes
	backoff backoff // if set, an item that has had an attempt is passed over for a while
	now     time.Time
}

// A front is the first free entries.
type front struct {
	entries      []*entry
	behindAClaim bool      // another consumer has an item that comes before one of them
	alarm        time.Time // when the first entry that was passed over will be free; zero if none will
}

// replace takes in a listing. It keeps what has been learned of the entries that are still there.
func (b *backlog) replace(l listing) {
	if l.generation == b.generation {
		for i, e := range l.entries {
			if known := b.find(e); known != nil {
				l.entries[i] = known
			}
		}
	}
	b.entries = l.entries
	b.generation = l.generation
	b.creations = l.creations
	b.hasWorkDir = l.hasWorkDir
	b.ranked = b.prioritized || b.delayed || slices.ContainsFunc(b.entries, func(e *entry) bool { return e.mark != "" })
	if b.lane.crowded() { // The front of a new listing is where the other consumers are.
		b.lane.pick(b.entries)
	}
}

// find returns the entry that has the same name as e, or nil.
func (b *backlog) find(e *entry) *entry {
	at, known := slices.BinarySearchFunc(b.entries, e, b.compare)
	if !known {
		return nil
	}
	return b.entries[at]
}

// add takes in the creation of an item, which a listing may have shown already.
func (b *backlog) add(e *entry) {
	at, known := slices.BinarySearchFunc(b.entries, e, b.compare)
	if !known {
		b.entries = slices.Insert(b.entries, at, e)
		b.set(e, unclaimed)
		b.creations++
		b.ranked = b.ranked || e.mark != ""
	}
}

// setWorkDir takes in the creation or deletion of the queue's one child that is no item.
func (b *backlog) setWorkDir(exists bool) {
	if exists && !b.hasWorkDir {
		b.creations++
	}
	b.hasWorkDir = exists
}

// set records the state of an entry, as of this round.
func (b *backlog) set(e *entry, s state) {
	if e.state == gone {
		return
	}
	e.state = s
	e.round = b.round
	if s != unclaimed {
		e.content = nil
	}
}

// forgetClaims starts a round in which no other consumer's claim is known.
func (b *backlog) forgetClaims() { b.round++ }

// setRestUnclaimed is for a round in which all the items and all the claims have been listed.
func (b *backlog) setRestUnclaimed() {
	for _, e := range b.entries {
		if !b.isCurrent(e) && e.state != held {
			b.set(e, unclaimed)
		}
	}
}

// isCurrent reports whether the state of e was learned in this round.
func (b *backlog) isCurrent(e *entry) bool { return e.round == b.round }

// isUnchecked reports whether e may be claimed or gone by now, so that reading its data could be in vain.
func (b *backlog) isUnchecked(e *entry) bool { return e.content == nil && !b.isCurrent(e) }

// isClaimed reports whether e is known to have a claim that is not held here.
func (b *backlog) isClaimed(e *entry) bool { return e.state == claimed && b.isCurrent(e) }

// isTaken reports whether e is known to be gone or claimed.
func (b *backlog) isTaken(e *entry) bool { return e.state == gone || b.isClaimed(e) }

// free returns the first n free entries, in the order of delivery.
func (b *backlog) free(w wish, n int) front { return b.scan(&b.entries, w, n, false) }

// preferred is like free, but keeps to the consumer's lane, if it has one. After a retry it returns only
// items that have had no attempt, so that retries cannot keep those out for ever.
func (b *backlog) preferred(w wish, n int) front {
	onlyNew := b.retried && w.backoff != nil
	if b.lane.active() {
		return b.scan(&b.lane.entries, w, n, onlyNew)
	}
	return b.scan(&b.entries, w, n, onlyNew)
}

// scan also drops the entries that are gone from the part of the list that it has gone through.
func (b *backlog) scan(list *[]*entry, w wish, n int, onlyNew bool) (f front) {
	scanned := 0
	for _, e := range *list {
		if len(f.entries) == n {
			break
		}
		if b.delayed && f.waitsUntil(time.UnixMilli(e.due), w.now) { // All the items behind this one must wait too.
			break
		}
		scanned++
		switch {
		case e.state == gone, e.state == held, onlyNew && e.attempts > 0:
		case b.isClaimed(e):
			f.behindAClaim = true
		case !f.waitsUntil(e.restsUntil(w.backoff), w.now):
			f.entries = append(f.entries, e)
		}
	}
	kept := slices.DeleteFunc((*list)[:scanned], func(e *entry) bool { return e.state == gone })
	dropped := scanned - len(kept)
	copy((*list)[dropped:], kept)
	*list = (*list)[dropped:]
	return f
}

// waitsUntil reports whether a time has yet to come, and sets the alarm if so.
func (f *front) waitsUntil(until, now time.Time) bool {
	if !now.Before(until) {
		return false
	}
	if f.alarm.IsZero() || until.Before(f.alarm) {
		f.alarm = until
	}
	return true
}

// A choice is the entries that a take should claim next. They all have content.
type choice struct {
	entries []*entry
	extent  extent
	// needsNoUpdate says that no item can have got ahead of them since the servers were last asked, or that
	// this does not matter, because the consumer is crowded.
	needsNoUpdate bool
}

// An extent says why a choice has no more entries.
type extent uint8

const (
	full      extent = iota // the take can claim no more at once
	unread                  // the next entry has yet to be read
	exhausted               // no other entry is known to be free
)

// choose returns the first preferred entries, as many as fit in one claim. One that is not a plain
// item is chosen alone.
func (b *backlog) choose(w wish) choice {
	f := b.preferred(w, w.limit)
	c := choice{extent: exhausted, needsNoUpdate: b.lane.crowded() || !b.ranked && !f.behindAClaim}
	room := w.room
	for i, e := range f.entries {
		if e.content == nil {
			c.extent = unread
			return c
		}
		room -= len(e.content.data)
		if i > 0 && (room < 0 || !e.content.isPlain()) {
			c.extent = full
			return c
		}
		c.entries = f.entries[:i+1]
		if len(c.entries) == w.limit || !e.content.isPlain() {
			c.extent = full
			return c
		}
	}
	return c
}
