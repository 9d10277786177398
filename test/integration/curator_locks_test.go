//go:build peers

package integration

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/rwlock"
	"github.com/zkdocent/docent/zktest/test/curatortest"
)

// The subtests share one JVM, so they take turns.
func TestLocksBesideCurator(t *testing.T) {
	t.Parallel()
	java, c := startPeer(t, "testdata/LocksPeer.java")
	l := locksBesideCurator{java, c}
	t.Run("rwlock", l.readWrite)
	t.Run("semaphore", l.semaphore)
	t.Run("multi", l.multi)
	t.Run("revocation", l.revocation)
}

type locksBesideCurator struct {
	java *curatortest.Peer
	c    *client.Client
}

// start begins an Acquire.
func (locksBesideCurator) start(t *testing.T, acquire func(context.Context) (*lock.Hold, error)) *testkit.Future[*lock.Hold] {
	ctx := testkit.Context(t)
	return testkit.Go(func() (*lock.Hold, error) { return acquire(ctx) })
}

func (l locksBesideCurator) readWrite(t *testing.T) {
	ctx, rw := testkit.Context(t), rwlock.New(l.c, "/rw")

	// Readers share, and keep the other language's writer out.
	read := l.start(t, rw.Read().Acquire).Value(t)
	require.Equal(t, "false", l.java.Call(t, "acquire write 100"))
	require.Equal(t, "true", l.java.Call(t, "acquire read 60000"))
	require.NoError(t, read.Release())
	require.NoError(t, l.start(t, rw.Read().TryAcquire).Value(t).Release())
	writer := l.start(t, rw.Write().Acquire)
	testkit.AwaitChildren(t, l.c, "/rw", 2)
	require.False(t, writer.Returned())
	l.java.Call(t, "release read")
	write := writer.Value(t)
	require.Equal(t, "false", l.java.Call(t, "acquire read 100"))
	testkit.AwaitChildren(t, l.c, "/rw", 1)

	// Go's downgrade keeps Curator's queued writer out.
	l.java.Send(t, "acquire write 60000")
	testkit.AwaitChildren(t, l.c, "/rw", 2)
	read, err := rw.Read().Acquire(write.Context())
	require.NoError(t, err)
	require.NoError(t, write.Release())
	contenders, err := rw.Contenders(ctx)
	require.NoError(t, err)
	require.Len(t, contenders, 2)
	assert.Equal(t, []any{rwlock.KindWrite, read.Token()}, []any{contenders[0].Kind, contenders[0].Token})
	require.NoError(t, read.Release())
	require.Equal(t, "true", l.java.Receive(t))

	// Curator's downgrade admits readers, and no writer that comes after it.
	require.ErrorIs(t, l.start(t, rw.Read().TryAcquire).Err(t), rwlock.ErrHeld)
	reader := l.start(t, rw.Read().Acquire)
	testkit.AwaitChildren(t, l.c, "/rw", 2)
	require.Equal(t, "true", l.java.Call(t, "acquire read 60000"))
	l.java.Call(t, "release write")
	require.NoError(t, reader.Value(t).Release())
	require.ErrorIs(t, l.start(t, rw.Write().TryAcquire).Err(t), rwlock.ErrHeld)
	l.java.Call(t, "release read")
	l.start(t, rw.Write().Acquire).Value(t)
}

func (l locksBesideCurator) semaphore(t *testing.T) {
	s := lock.NewSemaphore(l.c, "/pool", 2)
	first := l.start(t, s.Acquire).Value(t)
	require.Equal(t, "true", l.java.Call(t, "lease 60000"))
	require.Equal(t, "false", l.java.Call(t, "lease 100"))
	testkit.AwaitChildren(t, l.c, "/pool/leases", 2)

	l.java.Send(t, "lease 60000")
	testkit.AwaitChildren(t, l.c, "/pool/leases", 3)
	require.EqualError(t, l.start(t, s.TryAcquire).Err(t), `acquire "/pool": held by another`)
	require.NoError(t, first.Release())
	require.Equal(t, "true", l.java.Receive(t))

	waiter := l.start(t, s.Acquire)
	testkit.AwaitChildren(t, l.c, "/pool/leases", 3)
	require.False(t, waiter.Returned())
	l.java.Call(t, "return")
	waiter.Value(t)
}

func (l locksBesideCurator) multi(t *testing.T) {
	m := lock.NewMulti(l.c, []string{"/b", "/a"})
	hold := l.start(t, m.Acquire).Value(t)
	require.Equal(t, "false", l.java.Call(t, "acquire multi 100"))
	require.NoError(t, hold.Release())
	require.Equal(t, "true", l.java.Call(t, "acquire multi 60000"))

	waiter := l.start(t, m.Acquire)
	testkit.AwaitChildren(t, l.c, "/a", 2)
	require.False(t, waiter.Returned())
	l.java.Call(t, "release multi")
	waiter.Value(t)
}

func (l locksBesideCurator) revocation(t *testing.T) {
	hold := l.start(t, lock.New(l.c, "/revocable").Acquire).Value(t)
	revoked := hold.Revoked()
	l.java.Call(t, "revoke")
	testkit.Receive(t, revoked)
	require.NoError(t, hold.Release())

	require.Equal(t, "true", l.java.Call(t, "acquire revocable 60000"))
	asked, err := lock.Revoke(t.Context(), l.c, "/revocable")
	require.NoError(t, err)
	assert.Len(t, asked, 1)
	assert.Equal(t, "true", l.java.Call(t, "revoked"))
}
