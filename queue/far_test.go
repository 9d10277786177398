//go:build peers

package queue_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/queue"
)

const farRoundTrip = 400 * time.Millisecond

// churn replaces so many of the queue's first items with new ones, twice in each far round trip.
func (f *fixture) churn(batch int) (stop func()) {
	life, cancel := context.WithCancel(f.t.Context())
	var consumer sync.WaitGroup
	consumer.Go(func() {
		ctx := f.t.Context()
		for chans.Sleep(life, farRoundTrip/2) {
			items, err := f.direct.TakeBatch(ctx, batch)
			assert.NoError(f.t, err)
			assert.NoError(f.t, f.direct.Ack(ctx, items...))
			assert.NoError(f.t, f.direct.Put(ctx, make([][]byte, len(items))...))
		}
	})
	return func() {
		cancel()
		consumer.Wait()
	}
}

func TestTryTakeEndsThoughEachNewItemGoesToAnother(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fixture) {
		f.put(f.direct, numbers(6)...)
		f.Proxy.Delay(farRoundTrip / 2)
		defer f.churn(2)()
		ctx, cancel := context.WithTimeout(t.Context(), 1000*farRoundTrip)
		defer cancel()
		_, err := f.q.TryTake(ctx)
		assert.ErrorIs(t, err, queue.ErrEmpty)
	})
}

// Whatever the far consumer finds at the front has gone by the time that it claims.
func TestAFarConsumerIsServedBesideANearOne(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		length              int
		nearBatch, farBatch int
		roundTrips          time.Duration // for each take; so many that bad luck with the lanes cannot use them up
		opts                []queue.Option
	}{
		"it is outrun by more than it can read":  {length: 6000, nearBatch: 30, farBatch: 1, roundTrips: 150},
		"only the newest items last long enough": {length: 12, nearBatch: 2, farBatch: 1, roundTrips: 1000},
		"events keep emptying its batch":         {length: 6000, nearBatch: 1, farBatch: 4, roundTrips: 50, opts: []queue.Option{queue.WithPriorities()}},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(t *testing.T, f *fixture) {
				for texts := range slices.Chunk(numbers(c.length), 500) {
					f.put(f.direct, texts...)
				}
				f.Proxy.Delay(farRoundTrip / 2)
				defer f.churn(c.nearBatch)()
				for range 3 {
					ctx, cancel := context.WithTimeout(t.Context(), c.roundTrips*farRoundTrip)
					items, err := f.q.TakeBatch(ctx, c.farBatch)
					cancel()
					require.NoError(t, err)
					require.NoError(t, f.q.Ack(t.Context(), items...))
				}
			}, c.opts...)
		})
	}
}
