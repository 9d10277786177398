//go:build peers

package integration

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

// The limits are a sixteenth of the usual ones, and so are the crowds.
func TestCrowdOfWritersFailsNobody(t *testing.T) {
	t.Parallel()
	const writers = 25_000 / 16
	ctx := testkit.Context(t)
	c := zktest.Connect(t, zktest.Chroot(t), client.WithMaxRequestSize(client.DefaultMaxRequestSize/16), client.WithSessionTimeout(10*time.Minute))
	consumed := make(chan string)
	consuming, stop := context.WithCancel(ctx)
	consumer := testkit.Go(func() (any, error) {
		return nil, queue.New(c, "/other").Consume(consuming, func(_ context.Context, it *queue.Item) error {
			consumed <- string(it.Data)
			return nil
		})
	})

	crowded := queue.New(c, "/crowded")
	var writes []*testkit.Future[any]
	for i := range writers {
		writes = append(writes,
			testkit.Go(func() (any, error) { return nil, crowded.Put(ctx, []byte{1}) }),
			testkit.Go(func() (any, error) { return counter.New(c, fmt.Sprint("/counters/", i)).Add(ctx, 1) }))
	}
	require.NoError(t, acquire(t, c).Release())
	require.NoError(t, queue.New(c, "/other").Put(ctx, []byte("job")))
	assert.Equal(t, "job", testkit.Receive(t, consumed))
	for _, write := range writes {
		write.Value(t)
	}
	length, err := crowded.Len(ctx)
	require.NoError(t, err)
	assert.Equal(t, writers, length)
	stop()
	require.ErrorIs(t, consumer.Err(t), context.Canceled)
}
