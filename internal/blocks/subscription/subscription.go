// Package subscription tells a queue which of its items and claims have come and gone.
package subscription

import (
	"context"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// Life is how long a Subscription lasts at most.
const Life = wire.AuditInterval

// A Subscription gathers which items and claims have come and gone. Like a mirror's notices, it is fed
// by tree watches on the connection's read loop, and merges the events of each path until they are taken.
//
// It ends by itself, so it needs no owner to stop it:
//
//   - with its connection, and when the queue itself comes or goes;
//   - after an audit interval, since an ACL can hide events;
//   - when more events have come than its allowance, since a listing is then cheaper.
//
// On a server without persistent watches it has no events, and ends at the first change.
type Subscription struct {
	dir, claims string
	conn        *wire.Conn
	life        context.Context
	stop        context.CancelFunc
	oneShots    []*client.Watch

	mu        sync.Mutex // is taken on the connection's read loop
	changes   Changes
	news      chan struct{} // closed while there are changes
	allowance int           // of further events
}

// Changes says of each path whether it now exists.
type Changes map[string]bool

// Start follows the children of a queue and of its claims' directory. It returns once the watches are set.
func Start(ctx context.Context, c *client.Client, dir, claims string, allowance int) (s *Subscription, err error) {
	err = session.CallerOf(c).Do(ctx, func(link *session.Link) error {
		s = &Subscription{dir: dir, claims: claims, conn: link.Conn, news: make(chan struct{}), allowance: allowance}
		s.life, s.stop = context.WithTimeout(context.Background(), Life)
		if !s.HasEvents() {
			return nil
		}
		return s.watchTrees(ctx)
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Stop ends the subscription. It is safe for concurrent use.
func (s *Subscription) Stop() { s.stop() }

// HasEvents reports whether the server has persistent watches.
func (s *Subscription) HasEvents() bool { return s.conn.HasTreeWatches() }

func (s *Subscription) watchTrees(ctx context.Context) error {
	watches := []*wire.TreeWatch{s.conn.WatchTree(s.dir, s.note)}
	if path.Dir(s.claims) != s.dir {
		watches = append(watches, s.conn.WatchTree(s.claims, s.note))
	}
	for _, w := range watches {
		context.AfterFunc(s.life, w.Stop)
	}
	for _, w := range watches {
		if err := w.Wait(ctx); err != nil {
			s.stop()
			return err
		}
	}
	return nil
}

// EndWith has the subscription end when a one-shot watch fires.
func (s *Subscription) EndWith(watch *client.Watch) {
	if watch != nil {
		s.oneShots = append(s.oneShots, watch)
		watch.AfterFunc(s.stop)
		context.AfterFunc(s.life, watch.Stop)
	}
}

// Allow starts the count of events afresh.
func (s *Subscription) Allow(events int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.allowance = events
}

func (s *Subscription) note(kind wire.Event, node string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.allowance--
	cameOrWent := kind != wire.EventDataChanged
	if s.allowance < 0 || cameOrWent && node == s.dir {
		s.stop()
	}
	parent := path.Dir(node)
	if s.life.Err() != nil || !cameOrWent || parent != s.dir && parent != s.claims {
		return
	}
	if s.changes == nil {
		s.changes = make(Changes)
		close(s.news)
	}
	s.changes[node] = kind == wire.EventCreated
}

// Take returns the changes since the last call, and whether the subscription goes on.
func (s *Subscription) Take() (_ Changes, goesOn bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.changes
	if taken != nil {
		s.changes = nil
		s.news = make(chan struct{})
	}
	return taken, s.life.Err() == nil && s.conn.Err() == nil && !slices.ContainsFunc(s.oneShots, (*client.Watch).Fired)
}

// Waiter returns a function that waits until there is a change that has not been taken by now,
// the subscription or ctx ends, or the alarm goes off. A zero alarm never does.
func (s *Subscription) Waiter(alarm time.Time) func(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	news := s.news
	return func(ctx context.Context) {
		var due <-chan time.Time
		if !alarm.IsZero() {
			due = time.After(time.Until(alarm))
		}
		select {
		case <-news:
		case <-due:
		case <-s.life.Done():
		case <-s.conn.Done():
		case <-ctx.Done():
		}
	}
}
