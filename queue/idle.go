package queue

import (
	"context"
	"math/bits"
	"path"
	"time"

	"github.com/google/uuid"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
)

// idleStep is long enough for a claim, as a rule.
const idleStep = 100 * time.Millisecond

// An idler is a take that waits for an item. It has a node among the claims, so that the
// waiting consumers know of each other and do not all go for the same item.
//
// Their nodes form a ring, on which each item picks a rank to start. As many as there are
// free items go at once, and twice as many after each idleStep for which the first item stays
// free. So one that is frozen delays an item by a step. Nothing but the load depends on this.
type idler struct {
	joined bool
	node   *client.Node // nil if it could not be created

	head      *entry    // the first free item
	headSince time.Time // when it became that
}

// join does nothing if the idler has a node, or has been refused one.
func (i *idler) join(ctx context.Context, q store, queueExists bool) {
	if i.joined && (i.node == nil || i.node.Err() == nil) {
		return
	}
	i.leave()
	if q.framed && !queueExists { // Without the directory, the first put would make every idler list it.
		_ = calls.Ensure(ctx, q.client, q.dir, nil)
	}
	if session, err := q.client.Session(ctx); err == nil {
		i.joined = true
		// An idler that has no node goes first.
		i.node, _ = session.CreateNode(ctx, q.claimPath(idlePrefix+uuid.NewString()), nil)
	}
}

func (i *idler) leave() {
	if i.node != nil {
		i.node.Abandon()
	}
}

// readyAt returns when the idler may go for an item. If none is free, that is the time when one will
// be, or zero if that is not known.
func (i *idler) readyAt(f *feed, w wish) (at time.Time, anyFree bool) {
	free := f.backlog.free(w, len(f.idlers)+1)
	if len(free.entries) == 0 {
		i.head = nil
		return free.alarm, false
	}
	if free.entries[0] != i.head {
		i.head = free.entries[0]
		i.headSince = w.now
	}
	if i.node == nil {
		return w.now, true
	}
	own := path.Base(i.node.Path())
	rank, ring := uint32(0), uint32(1)
	for name := range f.idlers {
		if name != own {
			ring++
		}
		if name < own {
			rank++
		}
	}
	ahead := (rank + i.head.hash%ring) % ring
	steps := bits.Len32(ahead / uint32(len(free.entries)))
	return i.headSince.Add(time.Duration(steps) * idleStep), true
}
