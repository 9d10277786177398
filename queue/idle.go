package queue

import (
	"context"
	"math/bits"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
)

const (
	idlePrefix = "idle-"

	// idleStep is long enough for a claim, as a rule.
	idleStep = 100 * time.Millisecond
)

// An idler is a take that waits for an item. It has a node among the claims, so that the
// waiting consumers know of each other and do not all go for the same item.
//
// Their nodes form a ring, on which each item picks a rank to start. As many as there are
// free items go at once, and twice as many after each idleStep for which the first item stays
// free. So one that is frozen delays an item by a step. Nothing but the load depends on this.
type idler struct {
	joined bool
	node   *client.Node // nil if it could not be created

	head      *entry // the first free item,
	headSince time.Time
}

// join does nothing if the idler has a node, or has been refused one.
func (i *idler) join(ctx context.Context, q *Queue, queueExists bool) {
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
func (i *idler) readyAt(c *choice) (at time.Time, anyFree bool) {
	s := newScan(c)
	head := s.next()
	c.compact(s.at)
	if head != i.head {
		i.head, i.headSince = head, s.now
	}
	if head == nil {
		return s.alarm, false
	}
	if i.node == nil {
		return s.now, true
	}
	own := i.node.Path()[strings.LastIndexByte(i.node.Path(), '/')+1:]
	rank, ring := uint32(0), uint32(1)
	for name := range c.claims {
		if strings.HasPrefix(name, idlePrefix) && name != own {
			ring++
			if name < own {
				rank++
			}
		}
	}
	ahead, free := (rank+head.hash%ring)%ring, uint32(0)
	s = newScan(c)
	for free <= ahead && s.next() != nil {
		free++
	}
	return i.headSince.Add(time.Duration(bits.Len32(ahead/max(free, 1))) * idleStep), true
}
