//go:build peers

package integration

import (
	"context"
	"io"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/zktest/test/curatortest"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

func TestBesideKazoo(t *testing.T) {
	t.Parallel()
	python, c := startPeer(t, "testdata/kazoo_peer.py")
	ctx := testkit.Context(t)

	t.Run("mutex", func(t *testing.T) {
		require.Equal(t, "True", python.Call(t, "try told"))
		_, err := lock.New(c, "/lock").TryAcquire(ctx)
		require.ErrorIs(t, err, lock.ErrHeld)
		python.Call(t, "release told")

		hold := acquire(t, c)
		defer hold.Release()
		assert.Equal(t, "False", python.Call(t, "try told"))
		assert.Equal(t, "True", python.Call(t, "try default"), "the unsafe mix that the docs warn of")
	})

	t.Run("counter", func(t *testing.T) {
		n := counter.New(c, "/counter", counter.WithInt32())
		require.Equal(t, "258", python.Call(t, "add 258"))
		value, err := n.Add(ctx, -260)
		require.NoError(t, err)
		assert.EqualValues(t, -2, value)
		assert.Equal(t, "1", python.Call(t, "add 3"))
	})

	t.Run("default counter", func(t *testing.T) {
		require.Equal(t, "10000000", python.Call(t, "add-text 10000000"))
		_, err := counter.New(c, "/text").Add(ctx, 10)
		require.ErrorIs(t, err, counter.ErrMalformed)
		assert.Equal(t, "10000001", python.Call(t, "add-text 1"))
	})

	t.Run("queue", func(t *testing.T) {
		python.Call(t, "put theirs")
		_, err := queue.New(c, "/queue").TryTake(ctx)
		require.ErrorIs(t, err, queue.ErrIncompatible)
	})

	t.Run("barrier", func(t *testing.T) {
		b := barrier.New(c, "/barrier")
		require.NoError(t, b.Set(ctx))
		require.Equal(t, "False", python.Call(t, "pass-barrier 0.1"))
		require.NoError(t, b.Remove(ctx))
		require.Equal(t, "True", python.Call(t, "pass-barrier 20"))

		python.Call(t, "set-barrier")
		require.ErrorIs(t, b.Wait(testkit.Timeout(t, 100*time.Millisecond)), context.DeadlineExceeded)
		python.Call(t, "remove-barrier")
		require.NoError(t, b.Wait(ctx))
	})
}

func TestMutexBesideTheDriversLock(t *testing.T) {
	t.Parallel()
	connect := zktest.Chroot(t)
	servers, root, _ := strings.Cut(connect, "/")
	conn, events, err := zk.Connect(strings.Split(servers, ","), 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	require.NoError(t, err)
	defer func() {
		conn.Close()
		for range events { // closed when the driver has stopped
		}
	}()
	c, theirs := zktest.Connect(t, connect), zk.NewLock(conn, "/"+root+"/lock", zk.WorldACL(zk.PermAll))

	hold := acquire(t, c)
	locking := testkit.Go(func() (any, error) { return nil, theirs.Lock() })
	testkit.AwaitChildren(t, c, "/lock", 2)
	require.False(t, locking.Returned())
	require.NoError(t, hold.Release())
	locking.Value(t)

	_, err = lock.New(c, "/lock").TryAcquire(testkit.Context(t))
	require.ErrorIs(t, err, lock.ErrHeld)
	require.NoError(t, theirs.Unlock())
	acquire(t, c)
}

// startPeer returns a peer and a client that share a fresh tree. Start deadlines
// after it: with an empty cache it waits for the other peers to compile.
func startPeer(t *testing.T, source string, opts ...client.Option) (*curatortest.Peer, *client.Client) {
	t.Helper()
	connect := zktest.Chroot(t)
	return curatortest.Start(t, connect, source), zktest.Connect(t, connect, opts...)
}
