package line

import (
	"container/list"
	"sync"

	"github.com/zkdocent/docent/internal/chans"
)

// A group is the callers of one session that contend in one line, under one rule. Those that have to
// wait form a queue in memory. When its head leaves, it hands its view to the next, so one listing
// serves every ticket that it shows.
//
// The queue decides only who looks when. A waiter still wins by what it reads itself.
type group struct {
	mu    sync.Mutex
	queue list.List // of *seat, in order of arrival
	view  view      // of the last waiter that left the head of the queue
}

type groupKey struct{ dir, rule string }

// A seat is a waiter's entry in the queue of its group.
type seat struct {
	arrival int64 // the ticket's czxid, which unlike its number never restarts

	// The group's mutex guards these.
	element *list.Element // nil outside the queue
	atHead  chan struct{} // closed once the seat has been at the head
}

func seatOf(e *list.Element) *seat { return e.Value.(*seat) }

// hasEarlier reports whether the queue has a waiter that arrived before s.
func (g *group) hasEarlier(s *seat) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.queue.Len() > 0 && seatOf(g.queue.Front()).arrival < s.arrival
}

// enqueue puts s in the queue, unless it is there. The channel is closed when s is at the head.
func (g *group) enqueue(s *seat) (atHead <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s.element != nil {
		return s.atHead
	}
	s.atHead = make(chan struct{})
	before := g.queue.Back()
	for before != nil && seatOf(before).arrival > s.arrival {
		before = before.Prev()
	}
	if before != nil {
		s.element = g.queue.InsertAfter(s, before)
	} else {
		s.element = g.queue.PushFront(s)
		close(s.atHead)
	}
	return s.atHead
}

// dequeue takes s out of the queue, if it is there. The head leaves its view to the next.
func (g *group) dequeue(s *seat, v view) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s.element == nil {
		return
	}
	if s.element == g.queue.Front() && v.Listing != nil {
		g.view = v
	}
	g.queue.Remove(s.element)
	s.element = nil
	if head := g.queue.Front(); head != nil && !chans.Closed(seatOf(head).atHead) {
		close(seatOf(head).atHead)
	}
}

func (g *group) lastView() view {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.view
}
