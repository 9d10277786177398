//go:build peers

package queue_test

import (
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
