package client

import (
	"math"
	"strconv"
	"time"

	"github.com/zkdocent/docent/internal/wire"
)

const (
	// trustedStreak is how long a streak must be before a listing is left out. A
	// right guess saves the server a request; a wrong one costs a round trip.
	trustedStreak = 8

	// streakLife is how long an idle streak keeps its watch.
	streakLife = time.Second
)

// A streak is a run of this session's tickets, each of which had its directory to
// itself. It can show that the next one does too, with no listing: the server
// numbers every child that it creates, so if that ticket has the next number,
// nothing else was created. Numbers restart with the directory, which a watch
// rules out, since its event would come before the create's reply.
//
// A streak belongs to its newest ticket, and once that is gone, to the session.
type streak struct {
	dir    string
	number int64 // of the newest ticket
	length int
	watch  *wire.Watch // on dir, from before a listing that showed a ticket alone
	expiry *time.Timer
}

func (st *streak) trusted() bool {
	return st != nil && st.watch != nil && st.watch.Fired().Err() == nil
}

// leadsTo is false at the last number, which the server gives out repeatedly.
func (st *streak) leadsTo(number int64) bool {
	return st != nil && number == st.number+1 && number < math.MaxInt32
}

func (st *streak) end() {
	if st != nil {
		st.watch.Stop()
	}
}

// takeStreak returns nil unless the session's last ticket to go was in dir.
func (s *Session) takeStreak(dir string) *streak {
	s.mu.Lock()
	defer s.mu.Unlock()
	st := s.streak
	if st == nil || st.dir != dir {
		return nil
	}
	s.streak = nil
	return st
}

// keepStreak needs s.mu. A session keeps one, so that they need no bound.
func (s *Session) keepStreak(st *streak) {
	s.streak.end()
	s.streak = st
	switch {
	case st.expiry != nil:
		st.expiry.Reset(streakLife)
	case st.watch != nil:
		st.expiry = time.AfterFunc(streakLife, func() { s.takeStreak(st.dir).end() })
	}
}

// survey returns the children of a new ticket's directory, or nil if it does not
// know them, and passes st on to the ticket if it is alone. There is no listing
// if st was trusted.
func (s *Session) survey(conn *wire.Conn, n *Node, st *streak, listing []*wire.Call) (children []string) {
	const digits = 10
	dir, name := split(n.path)
	number, _ := strconv.ParseInt(name[len(name)-digits:], 10, 64)
	if !st.leadsTo(number) {
		st.end()
		st = &streak{dir: dir}
	}
	st.number, st.length = number, st.length+1

	switch {
	case len(listing) > 0:
		listed, _ := listing[0].Wait(s.life)
		children = listed.Children
	case st.trusted():
		children = []string{name}
	}
	if len(children) == 1 && st.length >= trustedStreak && !st.trusted() {
		calls := conn.SendAll(wire.Request{Op: wire.Exists, Path: dir, Watch: true}, wire.Request{Op: wire.Children, Path: dir})
		watched, _ := calls[0].Wait(s.life)
		listed, _ := calls[1].Wait(s.life)
		st.watch, children = watched.Watch, listed.Children
	}

	if len(children) != 1 || children[0] != name {
		st.end()
		return children
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	n.streak = st
	return children
}
