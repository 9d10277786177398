//go:build peers

package integration

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/shard"
	"github.com/zkdocent/docent/zktest"
)

const crowdSize = 300

// crowds start crowdSize callers each. They return when ctx ends.
var crowds = map[string]func(ctx context.Context, c *client.Client){
	"one line": each(func(ctx context.Context, c *client.Client, _ int) {
		_ = lock.New(c, "/x").Do(ctx, untilDone)
	}),
	"keys": each(func(ctx context.Context, c *client.Client, i int) {
		_ = lock.NewKeyed(c, "/x", fmt.Sprint(i)).Do(ctx, untilDone)
	}),
	"semaphore": each(func(ctx context.Context, c *client.Client, _ int) {
		_ = lock.NewSemaphore(c, "/x", 3).Do(ctx, untilDone)
	}),
	"double barrier": each(func(ctx context.Context, c *client.Client, _ int) {
		_ = barrier.NewDouble(c, "/x", barrier.MaxMembers).Enter(ctx)
	}),
	"group": each(func(ctx context.Context, c *client.Client, i int) {
		if member, err := naming.NewGroup(c, "/x").Join(ctx, fmt.Sprint(i), nil); err == nil {
			<-ctx.Done()
			_ = member.Close()
		}
	}),
	"shards": func(ctx context.Context, c *client.Client) {
		_ = shard.New(c, "/x", crowdSize, "worker").Run(ctx, func(ctx context.Context, _ shard.Shard) error { return untilDone(ctx) })
	},
}

func untilDone(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

func each(call func(context.Context, *client.Client, int)) func(context.Context, *client.Client) {
	return func(ctx context.Context, c *client.Client) {
		var callers sync.WaitGroup
		for i := range crowdSize {
			callers.Go(func() { call(ctx, c, i) })
		}
		callers.Wait()
	}
}

// A cost is what a crowd has made the link carry in its first two minutes.
type cost struct {
	bytes    int64
	requests int
	nodes    int // that stand then
}

// measure may lose the request or the reply of a create halfway through, and all that follow it.
func measure(t *testing.T, crowd func(context.Context, *client.Client), drop func(*zktest.Proxy, zktest.Match) <-chan struct{}) (c cost) {
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		proxy := server.NewProxy(t)
		victim, observer := proxy.Connect(t, client.WithLogger(nil)), server.Connect(t)
		testkit.Create(t, observer, "/x")
		proxy.Delay(5 * time.Millisecond)
		if drop != nil {
			var writes atomic.Int64
			dropped := drop(proxy, func(r zktest.Request) bool {
				return zktest.AnyWrite(r) && writes.Add(int64(max(r.Nodes, 1))) >= crowdSize/2 // Many can share a request.
			})
			defer func() { testkit.Receive(t, dropped) }()
		}
		ctx, stop := context.WithCancel(t.Context())
		ended := testkit.Go(func() (any, error) {
			crowd(ctx, victim)
			return nil, nil
		})
		time.Sleep(2 * time.Minute)
		sent, received := proxy.Traffic()
		c = cost{sent + received, len(proxy.Requests()), countNodes(t, observer, "/x")}
		stop()
		ended.Value(t)
	})
	return c
}

func countNodes(t *testing.T, c *client.Client, path string) int {
	names, _, err := c.Children(t.Context(), path)
	require.NoError(t, err)
	n := 1
	for _, name := range names {
		n += countNodes(t, c, path+"/"+name)
	}
	return n
}

func TestRecoveryFromACutCostsAboutWhatTheWorkDid(t *testing.T) {
	t.Parallel()
	for name, crowd := range crowds {
		t.Run(name, func(t *testing.T) {
			calm := measure(t, crowd, nil)
			for lost, drop := range testkit.Drops {
				cut := measure(t, crowd, drop)
				t.Logf("lost %s: %+v, against %+v", lost, cut, calm)
				assert.Less(t, cut.bytes, 3*calm.bytes, lost)
				assert.Less(t, cut.requests, 3*calm.requests, lost)
				assert.Equal(t, calm.nodes, cut.nodes, lost)
			}
		})
	}
}
