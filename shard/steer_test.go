package shard_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/shard"
	"github.com/zkdocent/docent/zktest"
)

func inVirtualTime(t *testing.T, count int, test func(*testing.T, *zktest.Memory, *fleet)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		test(t, server, newFleet(t, server.Connect(t), count))
	})
}

// soon returns the status after the time that a move needs, which is far less than a grace period.
func (f *fleet) soon() shard.Status {
	time.Sleep(3 * time.Second)
	status, err := shard.Read(f.t.Context(), f.reader, root)
	require.NoError(f.t, err)
	return status
}

func TestADrainOutranksTheGraceAndOutlastsRestarts(t *testing.T) {
	inVirtualTime(t, 6, func(t *testing.T, server *zktest.Memory, f *fleet) {
		require.ErrorIs(t, shard.Drain(t.Context(), f.reader, root, "a"), client.ErrNoNode)
		require.ErrorIs(t, shard.Drain(t.Context(), f.reader, root, ""), client.ErrBadArguments)
		workers := startInTurn(f, server, "a/", "b", "c")
		for range 2 {
			require.NoError(t, shard.Drain(t.Context(), f.reader, root, "a/"))
		}
		status := f.soon()
		assert.Equal(t, map[string]int{"b": 3, "c": 3}, f.shares())
		assert.Equal(t, []string{"a/"}, status.Drained)
		assert.True(t, status.Settled())

		workers["a/"].stop(t) // It was the assigner.
		f.start(server.Connect(t), "a/")
		workers["c"].stop(t)
		require.NoError(t, shard.Drain(t.Context(), f.reader, root, "c"))
		f.soon()
		assert.Equal(t, map[string]int{"b": 6}, f.shares())

		for range 2 {
			require.NoError(t, shard.Undrain(t.Context(), f.reader, root, "a/"))
		}
		f.settle("a/", "b")
	})
}

func TestAWorkerThatLeavesForGoodHasNoGrace(t *testing.T) {
	for _, when := range []string{"running", "stopped", "slow to stop"} {
		t.Run(when, func(t *testing.T) {
			inVirtualTime(t, 4, func(t *testing.T, server *zktest.Memory, f *fleet) {
				finish := make(chan struct{})
				leaver := shard.New(server.Connect(t), root, 4, "leaves", shard.WithGrace(time.Hour))
				var slow atomic.Bool
				running := run(t, leaver, func(ctx context.Context, _ shard.Shard) error {
					<-ctx.Done()
					if slow.CompareAndSwap(true, false) {
						<-finish
					}
					return nil
				})
				f.soon()
				f.start(server.Connect(t), "stays")
				f.soon()
				want, wantErr := 4, shard.ErrLeft
				switch when {
				case "stopped":
					running.stop(t)
					wantErr = context.Canceled
				case "slow to stop":
					slow.Store(true)
					want = 3
				}
				require.NoError(t, leaver.Leave(t.Context()))
				assert.Empty(t, f.soon().Drained)
				assert.Equal(t, map[string]int{"stays": want}, f.shares())
				close(finish)
				require.ErrorIs(t, running.Err(t), wantErr)
				require.ErrorIs(t, leaver.Run(t.Context(), untilTold), shard.ErrLeft)
			})
		})
	}
}

func TestAFailingShardShowsUntilItHasRecovered(t *testing.T) {
	inVirtualTime(t, 2, func(t *testing.T, server *zktest.Memory, f *fleet) {
		var mended atomic.Bool
		w := shard.New(server.Connect(t, client.WithLogger(nil)), root, 2, "a", shard.WithBackoff(time.Second, 10*time.Second))
		run(t, w, func(ctx context.Context, s shard.Shard) error {
			if s.Index == 1 && !mended.Load() {
				panic("no paper \xff")
			}
			return untilTold(ctx, s)
		})
		time.Sleep(time.Minute)
		shards := f.soon().Shards
		assert.Zero(t, shards[0].Failures)
		assert.Greater(t, shards[1].Failures, 3)
		assert.Equal(t, "panic: no paper ", shards[1].Error)
		mended.Store(true)
		time.Sleep(20 * time.Second)
		assert.Empty(t, f.soon().Shards[1].Error)
	})
}

func TestTheFailuresOfManyShardsFitInOneNode(t *testing.T) {
	inVirtualTime(t, 500, func(t *testing.T, server *zktest.Memory, f *fleet) {
		w := shard.New(server.Connect(t, client.WithLogger(nil)), root, 500, "a", shard.WithBackoff(time.Hour, time.Hour))
		long := errors.New(strings.Repeat("\x01", 1000))
		run(t, w, func(context.Context, shard.Shard) error { return long })
		for _, p := range f.soon().Shards {
			require.Equal(t, 1, p.Failures)
			require.NotEmpty(t, p.Error)
		}
	})
}

// ownOne returns a worker of one shard, and that shard.
func ownOne(t *testing.T, c *client.Client, id string) (worker, shard.Shard) {
	owned := make(chan shard.Shard, 10)
	w := run(t, shard.New(c, root, 1, id), func(ctx context.Context, s shard.Shard) error {
		owned <- s
		<-ctx.Done()
		return s.Save(context.WithoutCancel(ctx), []byte("left by "+id))
	})
	return w, testkit.Receive(t, owned)
}

func TestProgressPassesToTheNextOwner(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	first, old := ownOne(t, rig.Client, "a")
	data, err := old.Load(ctx)
	require.NoError(t, err)
	assert.Nil(t, data)
	first.stop(t)

	_, s := ownOne(t, rig.Direct, "b")
	require.ErrorIs(t, old.Save(ctx, []byte("too late")), shard.ErrLost)
	_, err = old.Load(ctx)
	require.ErrorIs(t, err, shard.ErrLost)
	data, err = s.Load(ctx)
	require.NoError(t, err)
	assert.Equal(t, "left by a", string(data))
	require.ErrorIs(t, s.Save(ctx, make([]byte, 2<<20)), client.ErrTooLarge)
}

func TestASaveWhoseRequestOrReplyIsLostIsAppliedOnce(t *testing.T) {
	t.Parallel()
	for name, drop := range testkit.Drops {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t)
			_, s := ownOne(t, rig.Client, "a")
			for version := range 2 {
				dropped := drop(rig.Proxy, zktest.Is(zktest.OpMulti))
				require.NoError(t, s.Save(ctx, []byte(strconv.Itoa(version))))
				testkit.Receive(t, dropped)
				data, stat, err := rig.Direct.Get(ctx, root+"/progress/1/0")
				require.NoError(t, err)
				assert.Equal(t, []string{fmt.Sprint(version), string(data)}, []string{string(data), fmt.Sprint(stat.Version)})
			}
		})
	}
}

func TestASaveDoesNotWaitOutAnOutageThatCostsTheShard(t *testing.T) {
	inVirtualTime(t, 1, func(t *testing.T, server *zktest.Memory, _ *fleet) {
		_, s := ownOne(t, server.Connect(t, client.WithLogger(nil)), "a")
		server.Stop()
		synctest.Wait()
		require.ErrorIs(t, s.Save(context.Background(), nil), shard.ErrLost)
	})
}

func TestLeavingLateLeavesASuccessorAlone(t *testing.T) {
	inVirtualTime(t, 4, func(t *testing.T, server *zktest.Memory, f *fleet) {
		former := shard.New(server.Connect(t), root, 4, "a")
		running := run(t, former, untilTold)
		f.soon()
		running.stop(t)
		f.start(server.Connect(t), "a")
		f.soon()
		require.ErrorIs(t, former.Leave(t.Context()), shard.ErrIDInUse)
		f.soon()
		assert.Equal(t, map[string]int{"a": 4}, f.shares())
	})
}
