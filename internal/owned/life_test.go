package owned_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/owned"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

const timeout = 6 * time.Second

// A life is one node in virtual time, and the losses that its listener has heard of.
type life struct {
	*testkit.Rig
	t      *testing.T
	node   *owned.Node
	losses chan error
}

func newLife(t *testing.T, before func(*zktest.Proxy)) life {
	t.Helper()
	l := life{Rig: testkit.NewMemoryRig(t, client.WithSessionTimeout(timeout)), t: t, losses: make(chan error, 2)}
	testkit.Create(t, l.Direct, "/line")
	s, err := l.Client.Session(t.Context())
	require.NoError(t, err)
	before(l.Proxy)
	l.node, _, err = owned.CreateTicket(t.Context(), s, owned.Ticket{Dir: "/line", Marker: "lock-"})
	require.NoError(t, err)
	require.NoError(t, l.node.Secure(t.Context()))
	l.node.OnLoss(func(cause error) { l.losses <- cause })
	return l
}

func (l life) requireTickets(want int) {
	l.t.Helper()
	names, _, err := l.Direct.Children(l.t.Context(), "/line")
	require.NoError(l.t, err)
	require.Len(l.t, names, want)
}

func TestANodeIsCreatedOnceAndDeletedWhateverIsLost(t *testing.T) {
	for name, drop := range testkit.Drops {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := newLife(t, func(p *zktest.Proxy) { drop(p, zktest.Is(zktest.OpCreate)) })
				l.requireTickets(1)
				dropped := drop(l.Proxy, zktest.Is(zktest.OpDelete))
				require.NoError(t, l.node.Release())
				<-dropped
				require.ErrorIs(t, l.node.Err(), client.ErrReleased)
				l.node.AwaitRemoval(t.Context())
				l.requireTickets(0)
				assert.Empty(t, l.losses, "a release is no loss")
			})
		})
	}
}

func TestEachCauseLosesANodeOnce(t *testing.T) {
	for cause, inflict := range map[error]func(life){
		client.ErrNodeDeleted:    func(l life) { require.NoError(l.t, l.Direct.Delete(l.t.Context(), l.node.Path(), client.AnyVersion)) },
		client.ErrLeaseLapsed:    func(l life) { l.Proxy.BlackHole(zktest.Both) },
		client.ErrSessionExpired: func(l life) { require.NoError(l.t, l.Proxy.ExpireSessions(l.t.Context())) },
		client.ErrClosed:         func(l life) { require.NoError(l.t, l.Client.Close()) },
	} {
		t.Run(cause.Error(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := newLife(t, func(*zktest.Proxy) {})
				inflict(l)
				time.Sleep(2 * timeout)
				require.Len(t, l.losses, 1)
				for _, err := range []error{<-l.losses, l.node.Err(), l.node.Release()} {
					require.ErrorIs(t, err, client.ErrLost)
					require.ErrorIs(t, err, cause)
				}
				require.NoError(t, l.node.Release(), "a second call does nothing")
				l.requireTickets(0)
			})
		})
	}
}

func TestALostNodeStaysUntilItIsReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLife(t, func(*zktest.Proxy) {})
		l.node.CheckFailed(client.ErrNoAuth)
		require.ErrorIs(t, <-l.losses, client.ErrNoAuth)
		time.Sleep(2 * timeout)
		l.requireTickets(1)
		require.ErrorIs(t, l.node.Release(), client.ErrLost)
		l.requireTickets(0)
	})
}

func TestAReleaseInATransactionFollowsItsOutcome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLife(t, func(*zktest.Proxy) {})
		release := func(with client.Op) error {
			return l.Client.UseReceipt(t.Context(), "/", func(r *client.Receipt) error {
				_, err := l.Client.Multi(t.Context(), client.Op(owned.ReleaseOp(l.node)), with, r.Op())
				return err
			})
		}
		require.ErrorIs(t, release(client.CheckOp("/missing", client.AnyVersion)), client.ErrNoNode)
		require.NoError(t, l.node.Err())

		// The node's own watch sees it go before the client knows who has deleted it.
		time.Sleep(time.Second)
		l.Proxy.DropReply(zktest.Is(zktest.OpMulti))
		require.NoError(t, release(client.CheckOp("/line", client.AnyVersion)))
		require.ErrorIs(t, l.node.Err(), client.ErrReleased)
		assert.Empty(t, l.losses)
		l.requireTickets(0)
	})
}
