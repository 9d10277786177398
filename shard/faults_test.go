package shard_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/shard"
	"github.com/zkdocent/docent/zktest"
)

func TestOwnerThatIsCutOffStopsFirstAndComesBack(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t, client.WithSessionTimeout(4*time.Second))
	f := newFleet(t, rig.Direct, 4)
	f.start(rig.Client, "a")
	f.settle("a")
	f.start(rig.Direct, "b")
	f.settle("a", "b")
	rig.Proxy.BlackHole(zktest.Both)
	f.settle("b")
	rig.Proxy.Heal()
	f.settle("a", "b")
}

// The session outlives the lease here, so only the client removes the shard's node.
func TestLapsedShardWaitsForItsFunctionForOneTimeout(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const timeout = 30 * time.Second
		server := zktest.NewMemory(t)
		proxy, f := server.NewProxy(t), newFleet(t, server.Connect(t), 1)
		work, told, finish := slowToStop(t)
		impatient := client.WithRetry(retry.Constant(time.Second, retry.WithMaxRetries(0)))
		slow := run(t, shard.New(proxy.Connect(t, client.WithSessionTimeout(timeout), impatient), root, 1, "slow"), work)
		time.Sleep(time.Second)
		f.start(server.Connect(t), "next")
		time.Sleep(time.Second)

		proxy.BlackHole(zktest.Outbound)
		s := testkit.Receive(t, told)
		proxy.Heal()
		require.ErrorIs(t, s.Err(), client.ErrLeaseLapsed)
		time.Sleep(timeout - time.Second)
		assert.Empty(t, f.owners())
		time.Sleep(3 * time.Second)
		assert.Greater(t, f.settle("next").Shards[0].Token, s.Token)

		finish()
		f.settle("next", "slow")
		slow.stop(t)
	})
}

func TestPlanOfADeposedAssignerIsRefused(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	f := newFleet(t, rig.Direct, 6)
	f.start(rig.Client, "a")
	f.settle("a")
	ticket := testkit.AwaitChildren(t, rig.Direct, root+"/assigner", 1)[0]
	f.start(rig.Direct, "b")
	f.settle("a", "b")
	f.takeStarts()

	stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpMulti))
	visitor := f.start(rig.Direct, "visitor")
	testkit.Receive(t, stalled)
	visitor.stop(t)
	require.NoError(t, rig.Direct.Delete(t.Context(), root+"/assigner/"+ticket, client.AnyVersion))
	_, before, err := rig.Direct.Exists(t.Context(), root+"/assignments")
	require.NoError(t, err)
	resume()

	testkit.AwaitChildren(t, rig.Direct, root+"/assigner", 2) // so its plan has been dealt with
	_, after, err := rig.Direct.Exists(t.Context(), root+"/assignments")
	require.NoError(t, err)
	assert.Equal(t, before, after)
	f.settle("a", "b")
	assert.Zero(t, f.takeStarts())
}

func TestWorkersMendWhatAnOperatorHarms(t *testing.T) {
	t.Parallel()
	harms := map[string]func(context.Context, *client.Client) error{
		"overwrite an assignment": func(ctx context.Context, c *client.Client) error {
			_, err := c.Set(ctx, root+"/assignments/b", []byte(`{"count":4,"shards":[0,1,2,3]}`), client.AnyVersion)
			return err
		},
		"damage an assignment": func(ctx context.Context, c *client.Client) error {
			_, err := c.Set(ctx, root+"/assignments/a", []byte(`{"count":4,"shards":[-1,9]}`), client.AnyVersion)
			return err
		},
	}
	for _, node := range []string{"/workers/a", "/workers/b", "/workers", "/assigner", "/assignments/b", "/assignments", "/shards/0", "/shards", ""} {
		harms["delete indexer"+strings.ReplaceAll(node, "/", " ")] = func(ctx context.Context, c *client.Client) error {
			return c.DeleteTree(ctx, root+node)
		}
	}
	for name, harm := range harms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t)
			// No fleet, since a deleted ticket lets the next owner start before the last has stopped.
			start := func(id string) { run(t, shard.New(zktest.Connect(t, rig.Connect), root, 4, id), untilTold) }
			settle := func(workers int) {
				eventually(t, func(collect *assert.CollectT) {
					status, err := shard.Read(ctx, rig.Direct, root)
					require.NoError(collect, err)
					assert.True(collect, status.Settled() && len(status.Workers) == workers, status)
				})
				for index := range 4 {
					testkit.AwaitChildren(t, rig.Direct, fmt.Sprint(root, "/shards/", index), 1)
				}
			}
			start("a")
			start("b")
			settle(2)
			require.NoError(t, harm(ctx, rig.Direct))
			settle(2)
			start("c")
			settle(3)
			require.ErrorIs(t, shard.New(rig.Direct, root, 5, "d").Run(ctx, untilTold), shard.ErrCountMismatch)
		})
	}
}

func TestDeletedWorkerKeepsItsShardsUntilTheirFunctionsReturn(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	f := newFleet(t, rig.Direct, 1)
	work, told, finish := slowToStop(t)
	f.startWith(rig.Client, "slow", work)
	f.settle("slow")
	f.start(rig.Direct, "next")
	require.NoError(t, rig.Direct.Delete(t.Context(), root+"/workers/slow", client.AnyVersion))
	s := testkit.Receive(t, told)
	testkit.AwaitChildren(t, rig.Direct, root+"/shards/0", 2)
	require.NoError(t, s.Err())
	finish()
	f.settle("next", "slow")
}

func TestRunEndsOnARefusalThatWouldLast(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{"workers", "assigner", "assignments", "shards"} {
		ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
		testkit.Create(t, c, root+"/"+dir, client.WithNodeACL(client.DigestACL(client.PermAll, "other", "secret")))
		require.ErrorIs(t, shard.New(c, root, 2, "a").Run(ctx, untilTold), client.ErrNoAuth, dir)
		if dir != "workers" {
			testkit.AwaitChildren(t, c, root+"/workers", 0)
		}
	}
}

func TestNodeUnderAnAssignmentStopsNoWorker(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		c, proxy := server.Connect(t), server.NewProxy(t)
		f := newFleet(t, c, 4)
		f.start(proxy.Connect(t), "a")
		f.settle("a")
		b := f.start(c, "b")
		f.settle("a", "b")
		testkit.Create(t, c, root+"/assignments/b/note")
		b.stop(t)
		f.settle("a")
		testkit.AwaitChildren(t, c, root+"/assignments/b", 1)

		time.Sleep(time.Second)
		proxy.Reset()
		time.Sleep(5 * time.Second)
		assert.Zero(t, testkit.Count(proxy, zktest.AnyWrite), "the assigner does not keep trying")
		f.start(c, "b")
		f.settle("a", "b")
	})
}

func TestCountThatSomeoneOverwritesIsPutBack(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := zktest.NewMemory(t).Connect(t)
		f := newFleet(t, c, 4)
		f.start(c, "a")
		f.settle("a")
		for _, harm := range []string{`{"count":8}`, "junk", ""} {
			_, err := c.Set(t.Context(), root+"/workers", []byte(harm), client.AnyVersion)
			require.NoError(t, err)
			time.Sleep(time.Second)
			require.ErrorIs(t, shard.New(c, root, 8, "b").Run(testkit.Context(t), untilTold), shard.ErrCountMismatch, harm)
		}
		f.settle("a")
		assert.Equal(t, 4, f.takeStarts())
	})
}

func TestNewcomerWithAPrivateACLStopsNoWorker(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		c := server.Connect(t)
		f := newFleet(t, c, 4)
		f.start(c, "a")
		f.settle("a")
		private := server.Connect(t, client.WithDigestAuth("app", "secret"), client.WithACL(client.CreatorACL(client.PermAll)))
		newcomer := f.start(private, "private")
		time.Sleep(time.Minute)
		assert.Equal(t, map[string]int{"a": 4}, f.shares())
		newcomer.stop(t)
	})
}
