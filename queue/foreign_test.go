package queue_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/queue"
)

func TestAnotherProtocolsSequentialNodesAreRefused(t *testing.T) {
	t.Parallel()
	for _, stem := range []string{"entry-100-", "_c_0f8fad5b-d9cb-469f-a165-70867728950e-lock-", "x-72057594037927936-", ""} {
		t.Run(stem, func(t *testing.T) {
			inBothLayouts(t, func(t *testing.T, f *fixture) {
				f.putRaw(stem, "theirs")
				_, err := f.q.TryTake(f.ctx)
				require.ErrorIs(t, err, queue.ErrIncompatible)
				_, takeErr := f.q.Take(f.ctx)
				_, lenErr := f.q.Len(f.ctx)
				consumeErr := f.q.Consume(f.ctx, func(context.Context, *queue.Item) error { return nil })
				for _, err := range []error{takeErr, lenErr, consumeErr, f.q.Put(f.ctx, nil)} {
					require.ErrorIs(t, err, queue.ErrIncompatible)
					require.ErrorContains(t, err, stem+"0000000000")
				}
				names := testkit.AwaitChildren(t, f.Direct, jobs, 1)

				require.NoError(t, f.Direct.DeleteTree(f.ctx, jobs+"/"+names[0]))
				f.put(f.q, "a")
				f.finish(f.q, "a")
			})
		})
	}
}

func TestAnchorsAndChildrenThatAreNotSequentialArePassedOver(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, f *fixture) {
		f.putRaw("_keep-", "")
		for _, name := range []string{"notes", "backup-1700000000", "shard-000000001", "v+000000001"} {
			testkit.Create(t, f.Direct, jobs+"/"+name)
		}
		f.put(f.q, "a")
		assert.Equal(t, 1, f.length(f.q))
		f.finish(f.q, "a")
	})
}
