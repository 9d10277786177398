//go:build peers

package shard_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/shard"
	"github.com/zkdocent/docent/zktest"
)

// lifeOfAWorker has the rig's client change the count, be the assigner, answer a duplicate, be
// a duplicate, hand a shard over and leave.
func lifeOfAWorker(t *testing.T, rig *testkit.Rig) {
	_, err := rig.Direct.Create(t.Context(), root+"/workers", []byte(`{"count":7}`), client.WithParents())
	require.NoError(t, err)
	for _, line := range []string{"/assigner", "/shards/0", "/shards/1"} { // the client's tests lose the creates of parents
		testkit.Create(t, rig.Direct, root+line)
	}
	f := newFleet(t, rig.Direct, 2)
	a := f.start(rig.Client, "a")
	f.settle("a")
	require.ErrorIs(t, f.start(rig.Direct, "a").Err(t), shard.ErrIDInUse)
	f.start(rig.Direct, "b")
	f.settle("a", "b")
	require.ErrorIs(t, f.start(rig.Client, "b").Err(t), shard.ErrIDInUse)
	a.stop(t)
	f.settle("b")
	assert.Equal(t, 4, f.takeStarts())
	testkit.AwaitChildren(t, rig.Direct, root+"/assigner", 1)
}

func TestEachRequestAndReplyCanBeLost(t *testing.T) {
	t.Parallel()
	unharmed := testkit.NewRig(t)
	lifeOfAWorker(t, unharmed)

	var lives errgroup.Group // they mostly wait, so more run at once than -parallel allows
	lives.SetLimit(24)
	loseEach := func(name string, match zktest.Match, drop func(*zktest.Proxy, zktest.Match) <-chan struct{}) {
		requests := int64(testkit.Count(unharmed.Proxy, match))
		for nth := range requests {
			lives.Go(func() error {
				t.Run(fmt.Sprint(name, " ", nth), func(t *testing.T) {
					rig := testkit.NewRig(t)
					var seen atomic.Int64
					dropped := drop(rig.Proxy, func(r zktest.Request) bool { return match(r) && seen.Add(1) == nth+1 })
					lifeOfAWorker(t, rig)
					if nth < requests/2 { // a life has a few requests more or fewer, as the timing falls
						testkit.Receive(t, dropped)
					}
				})
				return nil
			})
		}
	}
	for name, drop := range testkit.Drops {
		loseEach("write "+name, zktest.AnyWrite, drop)
	}
	// A read changes nothing, so it is all one whether its request or its reply is lost.
	loseEach("read", func(r zktest.Request) bool { return !zktest.AnyWrite(r) }, (*zktest.Proxy).DropReply)
	require.NoError(t, lives.Wait())
}

func TestFirstWorkerCanLoseEachWriteOfItsSetUp(t *testing.T) {
	t.Parallel()
	for name, drop := range testkit.Drops {
		for _, dir := range []string{"/shards", "/workers"} {
			rig := testkit.NewRig(t)
			dropped := drop(rig.Proxy, func(r zktest.Request) bool { return zktest.AnyWrite(r) && strings.HasSuffix(r.Path, root+dir) })
			testkit.Create(t, rig.Direct, root)
			f := newFleet(t, rig.Direct, 1)
			f.start(rig.Client, name)
			testkit.Receive(t, dropped)
			f.settle(name)
		}
	}
}

func TestNextAssignerFinishesAPlanOfSeveralTransactions(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		proxy, c, ids := server.NewProxy(t), server.Connect(t), []string{"assigner"}
		f := newFleet(t, c, 300)
		f.start(proxy.Connect(t, client.WithSessionTimeout(4*time.Second)), "assigner")
		f.settle(ids...)

		var transactions atomic.Int64
		stalled, resume := proxy.Stall(func(r zktest.Request) bool { return r.Op == zktest.OpMulti && transactions.Add(1) == 2 })
		defer resume()
		for i := range 299 {
			ids = append(ids, fmt.Sprint("w", i))
			f.start(c, ids[i+1])
		}
		testkit.Receive(t, stalled)
		testkit.AwaitChildren(t, c, root+"/assignments", 256)
		proxy.BlackHole(zktest.Both)
		time.Sleep(5 * time.Second)
		f.settle(ids[1:]...)
	})
}
