package queue_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

func TestPeekShowsTheFrontAndChangesNothing(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string][]queue.Option{"simple": nil, "framed": {queue.WithLockPath("/claims")}} {
		t.Run(name, func(t *testing.T) {
			ctx, rig := testkit.Context(t), testkit.NewRig(t)
			opts = append(opts, queue.WithPriorities())
			q, looker := queue.New(rig.Direct, "/q", opts...), queue.New(rig.Client, "/q", opts...)
			previews, err := looker.Peek(ctx, 5)
			require.NoError(t, err)
			assert.Empty(t, previews)

			require.NoError(t, q.Put(ctx, []byte("b"), []byte("c")))
			require.NoError(t, q.PutPriority(ctx, -1, []byte("a")))
			item, err := q.Take(ctx)
			require.NoError(t, err)
			defer item.Nack() //nolint:errcheck // the test is over

			previews, err = looker.Peek(ctx, 2)
			require.NoError(t, err)
			require.Len(t, previews, 2)
			a, b := previews[0], previews[1]
			assert.Equal(t, []any{item.ID, "a", true, 1, int32(-1)}, []any{a.ID, string(a.Data), a.Claimed, a.Attempts, a.Priority})
			assert.Equal(t, []any{"b", false, 0}, []any{string(b.Data), b.Claimed, b.Attempts})
			assert.Zero(t, testkit.Count(rig.Proxy, zktest.AnyWrite))
			_, err = looker.Peek(ctx, -1)
			require.ErrorIs(t, err, client.ErrBadArguments)
		})
	}
}

func TestPeekShowsAnItemThatCannotBeDelivered(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	_, err := c.Create(ctx, "/q/queue-", []byte("junk"), client.WithMode(client.PersistentSequential), client.WithParents())
	require.NoError(t, err)
	previews, err := queue.New(c, "/q", queue.WithLockPath("/claims")).Peek(ctx, 5)
	require.NoError(t, err)
	require.Len(t, previews, 1)
	require.ErrorIs(t, previews[0].Err, queue.ErrMalformed)
	assert.Equal(t, "junk", string(previews[0].Data))
}
