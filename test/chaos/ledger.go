package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
)

// A ledger records the holds on one path, each for as long as it was seen to last.
type ledger struct {
	*journal
	name  string
	model porcupine.Model

	mu    sync.Mutex
	stays []*stay
}

// A stay is one hold. It surely lasted from when it was entered until it was last
// seen alive, however the process was starved in between.
type stay struct {
	holder      int
	shared      bool
	token       int64
	alive       func() bool // nil once the holder has left
	from, until time.Duration
}

// sharers is how many shared holds may overlap.
func (r *run) newLedger(name string, sharers int) *ledger {
	l := &ledger{journal: r.journal, name: name, model: holdModel(sharers)}
	r.addAudit(name, l.audit)
	return l
}

// enter records a hold that has just been granted. It asks every other hold whether
// it still lasts, so no overlap is too short to be seen.
func (l *ledger) enter(s *stay) (leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.from, s.until = l.now(), -1
	l.stays = append(l.stays, s)
	for _, other := range l.stays { // itself last
		l.look(other)
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.look(s)
		s.alive = nil
	}
}

func (l *ledger) look(s *stay) {
	before := l.now()
	if s.alive != nil && s.alive() {
		s.until = before
	}
}

// audit checks the holds since the last audit. It keeps those that are open, and
// the newest, for the next holds to be compared with.
func (l *ledger) audit(context.Context) error {
	const carried = 20
	l.mu.Lock()
	var history []porcupine.Operation
	for _, s := range l.stays {
		if s.until >= s.from {
			history = append(history, holdEvent{s.shared, s.token, true}.at(s.holder, s.from), holdEvent{s.shared, s.token, false}.at(s.holder, s.until))
		}
	}
	old := max(0, len(l.stays)-carried)
	l.stays = append(slices.DeleteFunc(l.stays[:old], func(s *stay) bool { return s.alive == nil }), l.stays[old:]...)
	l.mu.Unlock()
	return l.judge(l.name, l.model, history)
}

// A holdEvent is the start or the end of a stay.
type holdEvent struct {
	shared bool
	token  int64
	starts bool
}

func (e holdEvent) at(holder int, t time.Duration) porcupine.Operation {
	return porcupine.Operation{ClientId: holder, Input: e, Call: int64(t), Return: int64(t)}
}

type holdState struct {
	Holders            int
	Exclusive          bool
	TopToken, TopWrite int64 // of all holds so far, and of the exclusive ones
}

// holdModel admits one exclusive hold, with a token above all before it, or some
// shared ones, with tokens above that of the last exclusive one.
func holdModel(sharers int) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return holdState{} },
		Step: func(state, input, _ any) (bool, any) {
			s, e := state.(holdState), input.(holdEvent)
			switch {
			case !e.starts:
				return s.Holders > 0, holdState{s.Holders - 1, false, s.TopToken, s.TopWrite}
			case e.shared:
				return !s.Exclusive && s.Holders < sharers && e.token > s.TopWrite, holdState{s.Holders + 1, false, max(s.TopToken, e.token), s.TopWrite}
			}
			return s.Holders == 0 && e.token > s.TopToken, holdState{1, true, e.token, e.token}
		},
		DescribeOperation: func(input, _ any) string {
			switch e := input.(holdEvent); {
			case !e.starts:
				return fmt.Sprintf("last seen holding %d", e.token)
			case e.shared:
				return fmt.Sprintf("granted a share, token %d", e.token)
			default:
				return fmt.Sprintf("granted, token %d", e.token)
			}
		},
		DescribeState: func(state any) string { return fmt.Sprintf("%+v", state) },
	}
}
