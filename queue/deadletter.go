package queue

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
)

const (
	// longestError leaves a note within the room that maxItemSize keeps, even if JSON escapes every byte.
	longestError = 1500

	// spareNotes is how many notes may outlast their items in a small queue.
	spareNotes = 32
)

// A DeadLetter says why [WithDeadLetter] has moved an item.
type DeadLetter struct {
	Queue    string    `json:"queue"`    // the path that the item came from
	ID       string    `json:"id"`       // the ID that it had there, which the consumer's log shows
	Attempts int       `json:"attempts"` // how many it had
	Error    string    `json:"error"`    // the first 1,500 bytes of its last one's error
	Time     time.Time `json:"time"`     // when it was moved, by the consumer's clock
}

func letterFor(it *Item, attempts int, failure error) DeadLetter {
	text := failure.Error()
	text = strings.ToValidUTF8(text[:min(len(text), longestError)], "\uFFFD")
	return DeadLetter{Queue: it.queue.dir, ID: it.ID, Attempts: attempts, Error: text}
}

// letterIn returns nil unless the note is readable, and was created with the item.
func letterIn(note client.Entry, item client.Stat) *DeadLetter {
	letter := new(DeadLetter)
	if note.Err != nil || note.Stat.Czxid != item.Czxid || json.Unmarshal(note.Data, letter) != nil {
		return nil
	}
	return letter
}

// bury moves a claimed item into q, with a note, in one transaction. It waits through an outage for as
// long as the claim lasts.
func (q *Queue) bury(it *Item, letter DeadLetter) error {
	letter.Time = time.Now().UTC()
	note, err := json.Marshal(letter)
	if err != nil {
		return err
	}
	ctx := it.Context()
	item := newItem{mark: q.markFor(it.entry), data: it.content.items[0], note: note}
	return it.queue.patient().remove(ctx, []*Item{it}, func(ops []client.Op) error {
		err := q.put(ctx, q.patientPuts, []newItem{item}, ops...)
		if errors.Is(err, client.ErrNoAuth) { // A note needs more permissions than an item, which matters more.
			item.note = nil
			err = q.put(ctx, q.patientPuts, []newItem{item}, ops...)
		}
		return err
	})
}

// noteDeletions returns the steps that delete the notes of the items. Only an item that has had a child
// can have one, so most need no read.
func (q store) noteDeletions(ctx context.Context, items []*Item) (ops []client.Op, _ error) {
	var paths []string
	for _, it := range items {
		if creations(it.content.stat) > 0 {
			paths = append(paths, q.notePath(it.entry.name))
		}
	}
	notes, err := q.probe(ctx, paths)
	for i, exists := range notes {
		if exists {
			ops = append(ops, client.DeleteOp(paths[i], client.AnyVersion))
		}
	}
	return ops, err
}

// sweepNotes deletes the notes of items that Java consumers have taken, once those outnumber the items.
func (q store) sweepNotes(ctx context.Context) error {
	dirs, err := q.client.GetMany(ctx, q.workDir(), q.dir)
	if err != nil || dirs[0].Stat.NumChildren <= 2*dirs[1].Stat.NumChildren+spareNotes {
		return err
	}
	// The notes are listed first, so an item that is missing from the second listing has gone.
	names, err := calls.Names(ctx, q.client, q.workDir())
	if err != nil {
		return err
	}
	items, err := calls.Names(ctx, q.client, q.dir)
	if err != nil {
		return err
	}
	stands := make(map[string]bool, len(items))
	for _, name := range items {
		stands[name] = true
	}
	var orphans []string
	for _, name := range names {
		if item, isNote := strings.CutPrefix(name, notePrefix); isNote && !stands[item] {
			orphans = append(orphans, q.notePath(item))
		}
	}
	_, err = calls.DeleteAll(ctx, q.client, orphans, nil)
	return err
}
