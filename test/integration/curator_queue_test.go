//go:build peers

package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/queue"
)

func TestQueueBesideCurator(t *testing.T) {
	t.Parallel()
	java, c := startPeer(t, "testdata/QueuePeer.java", client.WithSessionTimeout(10*time.Minute)) // so receipts stay throughout
	ctx := testkit.Context(t)
	take := func(q *queue.Queue, want string) *queue.Item {
		t.Helper()
		item, err := q.Take(ctx)
		require.NoError(t, err)
		require.Equal(t, want, string(item.Data))
		return item
	}
	javaFinishes := func(want ...string) {
		t.Helper()
		for _, text := range want {
			require.Equal(t, text, java.Call(t, "next"))
			java.Call(t, "finish")
		}
	}
	stopJava := func(dir string) {
		t.Helper()
		testkit.AwaitChildren(t, c, dir, 1) // the work directory
		java.Call(t, "stop")
	}

	simple := queue.New(c, "/simple")
	java.Call(t, "offer a")
	require.NoError(t, simple.Put(ctx, []byte("b"), []byte("c")))
	require.NoError(t, take(simple, "a").Ack(ctx))
	assert.Equal(t, "b", java.Call(t, "take"))
	claimed := take(simple, "c")
	assert.Equal(t, "c", java.Call(t, "take"), "SimpleDistributedQueue knows no claims")
	require.ErrorIs(t, claimed.Ack(ctx), queue.ErrLost)

	// With a lock path, each side passes over the item that the other has.
	plain := queue.New(c, "/plain", queue.WithLockPath("/locks/plain"))
	java.Call(t, "put a b")
	require.NoError(t, plain.Put(ctx, []byte("c"), []byte("d")))
	claimed = take(plain, "a")
	java.Call(t, "consume plain")
	require.Equal(t, "b", java.Call(t, "next"))
	require.NoError(t, take(plain, "c").Ack(ctx))
	java.Call(t, "finish")
	javaFinishes("d")
	require.NoError(t, claimed.Ack(ctx))
	stopJava("/plain")

	priority := queue.New(c, "/priority", queue.WithLockPath("/locks/priority"), queue.WithPriorities())
	require.NoError(t, priority.PutPriority(ctx, 26, []byte("f")))
	require.NoError(t, priority.PutPriority(ctx, -1, []byte("d")))
	require.NoError(t, priority.PutPriority(ctx, -400, []byte("b")))
	for _, command := range []string{"10 e", "-2 c", "-500 a"} {
		java.Call(t, "put-priority "+command)
	}
	require.NoError(t, take(priority, "a").Ack(ctx))
	java.Call(t, "consume priority")
	javaFinishes("b", "c", "d", "e", "f")
	stopJava("/priority")

	delay := queue.New(c, "/delay", queue.WithLockPath("/locks/delay"), queue.WithDelays())
	due := time.Now().Add(500 * time.Millisecond).Truncate(time.Millisecond)
	java.Call(t, fmt.Sprintf("put-at %d a", due.UnixMilli()))
	require.NoError(t, take(delay, "a").Ack(ctx))
	assert.False(t, time.Now().Before(due))

	// Nothing changes after this put, so Curator's timer alone must wake it.
	java.Call(t, "consume delay")
	due = time.Now().Add(500 * time.Millisecond)
	require.NoError(t, delay.PutAt(ctx, due, []byte("b")))
	javaFinishes("b")
	assert.False(t, time.Now().Before(due))
}
