package client

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/wire"
)

// A create whose reply was lost can land long after the client has looked for
// it: a frozen follower forwards it when it thaws. A leader drops a follower
// after syncLimit ticks, which strayLife exceeds on any sane setting.
const (
	strayLife       = 10 * time.Minute
	firstSweepDelay = 50 * time.Millisecond
)

// A stray is a node that may exist, or come to, with nobody to own it.
type stray struct {
	path       string // the server's
	sequential bool
}

type suspicion struct {
	count int
	until time.Time
}

// A sweeper has the strays of a session, whose mutex guards it. A goroutine
// looks for them while there are any.
type sweeper struct {
	strays  map[stray]suspicion
	running bool
	added   chans.Bell
}

func newSweeper() sweeper {
	return sweeper{strays: make(map[stray]suspicion), added: chans.NewBell()}
}

func (s *Session) suspect(node stray, count int) {
	s.mu.Lock()
	w := &s.sweeper
	w.strays[node] = suspicion{w.strays[node].count + count, time.Now().Add(strayLife)}
	running := w.running
	w.running = true
	s.mu.Unlock()
	if running {
		w.added.Ring()
	} else {
		s.spawn(s.sweep)
	}
}

func (s *Session) sweep() {
	for delay := firstSweepDelay; ; {
		byDir := s.straysByDir()
		if len(byDir) == 0 {
			return
		}
		for dir, strays := range byDir {
			// What an error hides, the next pass finds.
			reply, _ := s.roundTrip(s.life, wire.Request{Op: wire.Children, Path: dir})
			for _, name := range reply.Children {
				path := child(dir, name)
				if i := slices.IndexFunc(strays, func(node stray) bool { return node.matches(path) }); i >= 0 {
					s.collect(strays[i], path)
				}
			}
		}
		select {
		case <-time.After(delay):
			delay = min(2*delay, s.Timeout()/4)
		case <-s.sweeper.added:
			delay = firstSweepDelay
		case <-s.Done():
			return
		}
	}
}

func (node stray) matches(path string) bool {
	return path == node.path || node.sequential && strings.HasPrefix(path, node.path)
}

// straysByDir returns what is left to look for. If that is nothing, the sweep
// is over.
func (s *Session) straysByDir() map[string][]stray {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := &s.sweeper
	maps.DeleteFunc(w.strays, func(_ stray, v suspicion) bool { return v.count <= 0 || time.Until(v.until) < 0 })
	byDir := make(map[string][]stray)
	for node := range w.strays {
		dir, _ := split(node.path)
		byDir[dir] = append(byDir[dir], node)
	}
	w.running = len(byDir) > 0
	return byDir
}

// collect deletes the node at path if it is this session's and has no owner.
func (s *Session) collect(node stray, path string) {
	n, _, _ := s.tryReserve(path, node.sequential)
	if n == nil {
		return
	}
	reply, err := s.roundTrip(s.life, wire.Request{Op: wire.Exists, Path: path})
	if err != nil || reply.Stat.EphemeralOwner != s.id {
		s.forget(n)
		return
	}
	s.mu.Lock()
	n.czxid = reply.Stat.Czxid
	suspicion := s.sweeper.strays[node]
	suspicion.count--
	s.sweeper.strays[node] = suspicion
	s.mu.Unlock()
	n.Abandon()
}
