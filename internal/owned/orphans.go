package owned

import (
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/internal/wire"
	"github.com/zkdocent/docent/retry"
)

// A create whose reply was lost can land long after the client has looked for it,
// because a frozen follower forwards it when it thaws. The node is then an orphan: the
// session owns it, but no user does, and as a ticket it would block its line.
const (
	// pendingCreateLife exceeds any sane syncLimit, after which a leader drops a follower.
	pendingCreateLife = 10 * time.Minute

	firstSweepDelay = 50 * time.Millisecond
)

// A pendingCreate stands for the unanswered creates of one path.
type pendingCreate struct {
	naming naming
	count  int
	until  time.Time
}

// A sweeper finds and deletes the orphans of a session. It runs a goroutine while any
// create is pending.
type sweeper struct {
	registry *Registry
	added    chans.Bell

	mu      sync.Mutex               // may be held while calling package session
	pending map[string]pendingCreate // by path; that of a ticket lacks its number
	running bool
}

func (s *sweeper) init(r *Registry) {
	s.registry, s.added, s.pending = r, chans.NewBell(), make(map[string]pendingCreate)
}

// expect notes that count creates of path may have landed, or may yet.
func (s *sweeper) expect(path string, kind naming, count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending[path] = pendingCreate{kind, s.pending[path].count + count, time.Now().Add(pendingCreateLife)}
	if s.running {
		s.added.Ring()
	} else {
		s.running = s.registry.session.Go(s.run)
	}
}

func (s *sweeper) run() {
	session := s.registry.session
	pace := retry.Exponential(firstSweepDelay, retry.WithMaxDelay(session.Lease().Timeout()/4))
	for sweeps := 0; ; {
		byDir := s.stillPending()
		if len(byDir) == 0 {
			return
		}
		for dir, pending := range byDir {
			s.sweep(dir, pending)
		}
		select {
		case <-time.After(pace.Delay(sweeps)):
			sweeps++
		case <-s.added:
			sweeps = 0
		case <-session.Context().Done():
			return
		}
	}
}

// stillPending returns what is left to look for, by directory. If that is nothing, the
// goroutine must end, and the next call of expect starts another.
func (s *sweeper) stillPending() map[string]map[string]naming {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.pending, func(_ string, p pendingCreate) bool { return p.count <= 0 || time.Until(p.until) < 0 })
	byDir := make(map[string]map[string]naming)
	for path, p := range s.pending {
		dir := syntax.Parent(path)
		if byDir[dir] == nil {
			byDir[dir] = make(map[string]naming)
		}
		byDir[dir][path] = p.naming
	}
	s.running = len(byDir) > 0
	return byDir
}

// sweep ignores errors, since the next sweep finds what they hide.
func (s *sweeper) sweep(dir string, pending map[string]naming) {
	r := s.registry
	listing, _ := r.background.Send(r.session.Context(), wire.Request{Op: wire.Children, Path: dir})
	for _, name := range listing.Children {
		path := syntax.Child(dir, name)
		for sent, kind := range pending {
			if (path == sent || kind == ticket && strings.HasPrefix(path, sent)) && s.deleteIfOrphan(path, kind) {
				s.found(sent)
			}
		}
	}
}

// deleteIfOrphan deletes the node at path if it is this session's and has no user.
// Reserving the path keeps a user from creating or adopting it meanwhile.
func (s *sweeper) deleteIfOrphan(path string, kind naming) bool {
	r := s.registry
	n, _, _ := r.tryReserve(path, kind)
	if n == nil {
		return false
	}
	reply, err := r.background.Send(r.session.Context(), wire.Request{Op: wire.Exists, Path: path})
	if err != nil || reply.Stat.EphemeralOwner != r.session.ID() {
		n.apply(removed, nil)
		return false
	}
	n.czxid = reply.Stat.Czxid
	n.Abandon()
	return true
}

func (s *sweeper) found(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.pending[path]
	p.count--
	s.pending[path] = p
}
