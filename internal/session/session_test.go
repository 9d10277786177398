package session_test

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/zktest"
)

const timeout = 6 * time.Second

// An owner has one node to renew while it holds, and notes what it is told.
type owner struct {
	holds  atomic.Bool
	lapses atomic.Int32
	ended  atomic.Pointer[error]
}

func (o *owner) NodeToRenew() session.Node {
	if !o.holds.Load() {
		return nil
	}
	return o
}

func (*owner) Path() string                    { return "/" }
func (*owner) CheckFailed(error)               {}
func (o *owner) HasHolds() bool                { return o.holds.Load() }
func (o *owner) LeaseLapsed()                  { o.lapses.Add(1) }
func (o *owner) SessionEnded(cause error)      { o.ended.Store(&cause) }
func (*owner) AwaitHolds(context.Context) bool { return true }
func (*owner) AwaitWork(context.Context) bool  { return true }

// A rig is a supervisor in virtual time, with a proxy before the server for each of its addresses.
type rig struct {
	*session.Supervisor
	t       *testing.T
	proxies map[string]*zktest.Proxy

	mu     sync.Mutex
	states []session.State
}

func newRig(t *testing.T, addresses ...string) *rig {
	t.Helper()
	server := zktest.NewMemory(t)
	r := &rig{t: t, proxies: make(map[string]*zktest.Proxy)}
	for _, address := range addresses {
		r.proxies[address] = server.NewProxy(t)
	}
	r.Supervisor = session.NewSupervisor(&session.Config{
		Settings: wire.Settings{MaxRequestSize: 1 << 20, ACL: []wire.ACL{{Perms: 31, Scheme: "world", ID: "anyone"}}},
		Servers:  addresses,
		Timeout:  timeout,
		Retry:    retry.Constant(10*time.Millisecond, retry.WithMaxRetries(3)),
		Logger:   slog.New(slog.DiscardHandler),
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			return r.proxies[address].Dial(ctx, network, address)
		},
		NewOwner: func(*session.Session) session.Owner { return new(owner) },
		OnState: func(_, next session.State) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.states = append(r.states, next)
		},
		OnRetry:   func(context.Context, time.Duration, error) {},
		OnRenewal: func(_, _ time.Duration) {},
	})
	r.Start()
	t.Cleanup(r.Close)
	return r
}

// session waits for a connection.
func (r *rig) session() (s *session.Session) {
	r.t.Helper()
	synctest.Wait()
	require.NoError(r.t, r.Caller().Patient().Do(r.t.Context(), func(l *session.Link) error {
		s = l.Session
		return nil
	}))
	return s
}

// hold has the session keep its lease up, and returns the term.
func (r *rig) hold(s *session.Session) session.Term {
	s.Owner().(*owner).holds.Store(true)
	s.Lease().Want()
	for {
		term, extended := s.Lease().Grant()
		if extended == nil {
			return term
		}
		<-extended
	}
}

func TestStatesFollowTheConnectionAndTheSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "a:1")
		proxy := r.proxies["a:1"]
		first := r.session()
		proxy.Cut()
		assert.Same(t, first, r.session(), "a short outage keeps the session")

		proxy.Refuse()
		time.Sleep(timeout + time.Second)
		require.ErrorIs(t, first.Err(), wire.ErrSessionExpired, "it is given up with no word from a server")
		require.ErrorIs(t, *first.Owner().(*owner).ended.Load(), wire.ErrSessionExpired)
		assert.False(t, first.Go(func() {}))
		proxy.Heal()
		second := r.session()
		assert.NotEqual(t, first.ID(), second.ID())
		_, err := first.Caller().Patient().Send(t.Context(), wire.Request{Op: wire.Exists, Path: "/"})
		require.ErrorIs(t, err, wire.ErrSessionExpired, "a pinned call never runs on the next session")

		r.Close()
		require.ErrorIs(t, second.Err(), errs.ErrClosed)
		assert.Equal(t, []session.State{
			session.Connected, session.Suspended, session.Connected, session.Suspended, session.Expired, session.Connected, session.Closed,
		}, r.states)
	})
}

func TestATermLastsWhileItIsRenewedAndNeverRevives(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "a:1")
		s := r.session()
		term := r.hold(s)
		time.Sleep(5 * timeout)
		require.True(t, s.Lease().Lasts(term))

		// Pings keep the session alive, but without writes nothing proves that.
		o := s.Owner().(*owner)
		o.holds.Store(false)
		lapses := o.lapses.Load()
		time.Sleep(timeout)
		assert.False(t, s.Lease().Lasts(term))
		assert.Greater(t, o.lapses.Load(), lapses)
		require.NoError(t, s.Err())

		assert.Greater(t, r.hold(s), term)
		assert.False(t, s.Lease().Lasts(term))
	})
}

func TestALeaseEndsBeforeItsSessionCan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "a:1")
		s := r.session()
		term := r.hold(s)
		time.Sleep(timeout)
		r.proxies["a:1"].BlackHole(zktest.Both)
		time.Sleep(timeout / 3)
		assert.True(t, s.Lease().Lasts(term))
		time.Sleep(timeout*2/3 - wire.LeaseMargin(timeout))
		assert.False(t, s.Lease().Lasts(term))
	})
}

func TestEachKindOfCallerTakesItsOwnSetbacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "a:1")
		proxy := r.proxies["a:1"]
		r.session()
		send := func(c session.Caller) error {
			_, err := c.Send(t.Context(), wire.Request{Op: wire.Set, Path: "/", Version: wire.AnyVersion})
			return err
		}
		proxy.DropReply(zktest.Is(zktest.OpSet))
		require.ErrorIs(t, send(r.Caller().Patient()), wire.ErrOutcomeUnknown)
		proxy.DropReply(zktest.Is(zktest.OpSet))
		require.NoError(t, send(r.Caller().Patient().Resending()))

		proxy.Refuse()
		synctest.Wait()
		require.ErrorIs(t, send(r.Caller()), wire.ErrConnectionLost)
		time.AfterFunc(3*timeout, proxy.Heal)
		require.NoError(t, send(r.Caller().Patient()))

		r.Close()
		require.ErrorIs(t, send(r.Caller().Patient()), errs.ErrClosed)
		require.ErrorIs(t, r.Caller().Pause(t.Context(), 0), errs.ErrClosed)
	})
}

func TestSilentAddressesCostNoMoreThanOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "a:1", "b:1", "c:1", "d:1", "e:1", "f:1")
		s := r.session()
		for serving := range r.proxies {
			time.Sleep(2 * time.Second) // A connection that dies young delays the next.
			for address, proxy := range r.proxies {
				proxy.Heal()
				if address != serving {
					proxy.BlackHole(zktest.Both)
				}
				proxy.Cut()
			}
			start := time.Now()
			assert.Same(t, s, r.session())
			assert.Less(t, time.Since(start), timeout/12+100*time.Millisecond)
		}
	})
}
