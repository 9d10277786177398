//go:build peers

package queue_test

import (
	"context"
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/queue"
)

func (f *fixture) onClients(n int) (queues []*queue.Queue) {
	for range n {
		queues = append(queues, f.on(f.Proxy.Connect(f.t, client.WithSessionTimeout(10*time.Minute))))
	}
	return queues
}

func TestTenBusyConsumersReceiveLittleForEachItem(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fixture) {
		assert.Less(t, f.bytesPerItem(f.onClients(10), 500, time.Millisecond), 10*kB)
	})
}

func TestAHundredBusyConsumersReceiveLittleForEachItem(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string][]queue.Option{"plain": nil, "priorities": {queue.WithPriorities()}} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(t *testing.T, f *fixture) {
				assert.Less(t, f.bytesPerItem(f.onClients(100), 3000, time.Millisecond), 10*kB)
			}, opts...)
		})
	}
}

func TestClaimsThatFillTheSessionAreStillAcknowledged(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fixture) {
		const items = 1500
		f.put(f.direct, numbers(items)...)
		f.q = f.on(f.Proxy.Connect(t, client.WithMaxRequestSize(20_000)))
		var calls atomic.Int64
		defer f.consume(func(context.Context, *queue.Item) error {
			calls.Add(1)
			time.Sleep(time.Second)
			return nil
		}, queue.WithConcurrency(math.MaxInt))()
		f.awaitLength(f.direct, 0)
		assert.EqualValues(t, items, calls.Load())
	})
}
