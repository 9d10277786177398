package shard_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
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

func TestFourthWorkerMoves15Of60(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	f := newFleet(t, rig.Direct, 60)
	assigner := f.start(zktest.Connect(t, rig.Connect), "a")
	f.settle("a")
	f.start(zktest.Connect(t, rig.Connect), "b")
	f.start(zktest.Connect(t, rig.Connect), "c")
	f.settle("a", "b", "c")
	f.takeStarts()

	f.start(rig.Client, "d")
	f.settle("a", "b", "c", "d")
	assert.Equal(t, 15, f.takeStarts())

	assigner.stop(t)
	f.settle("b", "c", "d")
	assert.Equal(t, 15, f.takeStarts())
}

func TestWorkersThatStartTogetherStartEachShardOnce(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		f, ids := newFleet(t, server.Connect(t), 64), []string{"a", "b", "c", "d", "e"}
		for range 2 { // the second time, the worker that stopped last is still assigned every shard
			f.takeStarts()
			var workers []worker
			for _, id := range ids {
				workers = append(workers, f.start(server.Connect(t), id))
				time.Sleep(30 * time.Millisecond)
			}
			f.settle(ids...)
			assert.Equal(t, 64, f.takeStarts())
			for _, w := range workers {
				w.stop(t)
				time.Sleep(time.Second)
			}
		}
	})
}

func TestWorkerWhoseShareStaysHearsNothing(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		f, bystander := newFleet(t, server.Connect(t), 4), server.NewProxy(t)
		f.start(server.Connect(t), "a")
		f.settle("a")
		f.start(server.Connect(t), "b")
		f.start(bystander.Connect(t), "c")
		f.settle("a", "b", "c")
		time.Sleep(time.Second)
		bystander.Reset()

		d := f.start(server.Connect(t), "d")
		f.settle("a", "b", "c", "d")
		d.stop(t)
		f.settle("a", "b", "c")
		assert.Zero(t, bystander.Notifications())
		assert.Empty(t, bystander.Requests())
	})
}

func TestSpareWorkersStandBy(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	f := newFleet(t, c, 1)
	owner := f.start(c, "z")
	f.settle("z")
	f.start(c, "a")
	f.start(c, "b")
	f.settle("a", "b", "z")
	owner.stop(t)
	f.settle("a", "b")
	assert.Equal(t, 2, f.takeStarts())
}

func TestShardPassesOnOnlyAfterItsFunctionHasReturned(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	f := newFleet(t, rig.Direct, 2)
	work, told, finish := slowToStop(t)
	f.startWith(rig.Client, "slow", work)
	f.settle("slow")

	f.start(rig.Direct, "next")
	s := testkit.Receive(t, told)
	testkit.AwaitChildren(t, rig.Direct, fmt.Sprint(root, "/shards/", s.Index), 2)
	status, err := shard.Read(ctx, rig.Direct, root)
	require.NoError(t, err)
	assert.Equal(t, shard.Placement{Index: s.Index, Owner: "slow", Token: s.Token, Assignee: "next"}, status.Shards[s.Index])
	assert.False(t, status.Settled())
	require.NoError(t, s.Err())
	_, err = rig.Client.Multi(ctx, s.Guard(), client.CreateOp("/progress", nil))
	require.NoError(t, err)

	finish()
	f.settle("slow", "next")
	_, err = rig.Client.Multi(ctx, s.Guard(), client.DeleteOp("/progress", client.AnyVersion))
	require.ErrorIs(t, err, shard.ErrLost)
}

func TestShardThatComesBackWaitsForItsOwnFunction(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := zktest.NewMemory(t).Connect(t)
		f := newFleet(t, c, 2)
		work, told, finish := slowToStop(t)
		f.startWith(c, "slow", work)
		f.settle("slow")
		visitor := f.start(c, "visitor")
		s := testkit.Receive(t, told)
		visitor.stop(t)
		time.Sleep(time.Second)
		assert.Equal(t, 2, f.takeStarts())

		require.NoError(t, c.DeleteTree(t.Context(), fmt.Sprint(root, "/shards/", s.Index)))
		time.Sleep(time.Minute)
		assert.Zero(t, f.takeStarts(), "even with no ticket in the way")
		finish()
		f.settle("slow")
		assert.Equal(t, 1, f.takeStarts())
	})
}

func TestFunctionThatEndsItsGoroutineIsCalledAgain(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	var calls atomic.Int64
	again := make(chan struct{})
	run(t, shard.New(c, root, 1, "a"), func(context.Context, shard.Shard) error {
		if calls.Add(1) == 1 {
			runtime.Goexit()
		}
		close(again)
		return nil
	})
	testkit.Receive(t, again)
}

func TestFunctionThatFailsIsCalledAgainAfterABackoff(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var log testkit.Log
		c := zktest.NewMemory(t).Connect(t, log.Option(slog.LevelWarn))
		var (
			waits  []time.Duration
			ended  time.Time
			tokens = map[int64]bool{}
		)
		w := run(t, shard.New(c, root, 1, "a", shard.WithBackoff(time.Second, time.Minute)), func(_ context.Context, s shard.Shard) error {
			waits, tokens[s.Token] = append(waits, time.Since(ended)), true
			defer func() { ended = time.Now() }()
			switch len(waits) {
			case 2:
				panic("out of cheese")
			case 3:
				return context.Canceled // of something else, as its own context lasts
			case 5:
				time.Sleep(time.Minute)
			case 6:
				return nil
			}
			return errors.New("the disk is full")
		})
		time.Sleep(10 * time.Minute)
		status, err := shard.Read(t.Context(), c, root)
		require.NoError(t, err)
		assert.Equal(t, "a", status.Shards[0].Owner, "it keeps a shard that is finished")
		w.stop(t)

		require.Len(t, waits, 6)
		for i, seconds := range []float64{1, 2, 4, 8, 1} {
			assert.InDelta(t, seconds, waits[i+1].Seconds(), seconds/2)
		}
		assert.Len(t, tokens, 1)
		assert.Equal(t, 5, strings.Count(log.String(), "a shard's function failed"))
		assert.Regexp(t, `panic: out of cheese.*worker_test\.go`, log.String())
	})
}

func TestBadArgumentsAreRefusedBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	for _, bad := range []struct {
		says   string
		worker *shard.Worker
	}{
		{"the count is 0", shard.New(rig.Client, root, 0, "a")},
		{"from 1 to 10000", shard.New(rig.Client, root, shard.MaxCount+1, "a")},
		{"worker ID", shard.New(rig.Client, root, 1, "")},
		{"worker ID", shard.New(rig.Client, root, 1, "\xff")},
		{"worker ID", shard.New(rig.Client, root, 1, strings.Repeat("a", 257))},
		{"grace", shard.New(rig.Client, root, 1, "a", shard.WithGrace(-1))},
		{"back-off", shard.New(rig.Client, root, 1, "a", shard.WithBackoff(0, 1))},
		{"back-off", shard.New(rig.Client, root, 1, "a", shard.WithBackoff(2, 1))},
	} {
		err := bad.worker.Run(ctx, untilTold)
		require.ErrorIs(t, err, client.ErrBadArguments)
		require.ErrorContains(t, err, bad.says)
	}
	require.ErrorIs(t, shard.New(rig.Client, root, 1, "a").Run(ctx, nil), client.ErrBadArguments)
	for _, path := range []string{"", "shards", "/shards/"} {
		require.ErrorIs(t, shard.New(rig.Client, path, 1, "a").Run(ctx, untilTold), client.ErrInvalidPath)
		_, err := shard.Read(ctx, rig.Client, path)
		require.ErrorIs(t, err, client.ErrInvalidPath)
		require.ErrorIs(t, testkit.Receive(t, shard.Observe(ctx, rig.Client, path)).Err, client.ErrInvalidPath)
	}
	assert.Empty(t, rig.Proxy.Requests())

	_, err := rig.Client.Multi(ctx, shard.Shard{}.Guard())
	require.ErrorIs(t, err, client.ErrBadArguments)
}

func TestShardsThatDoNotFitInASessionAreAnError(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t), client.WithMaxRequestSize(16<<10))
	require.ErrorIs(t, shard.New(c, root, 400, "a").Run(testkit.Context(t), untilTold), client.ErrTooLarge)
}

func TestWhatIsLeftBehind(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	f := newFleet(t, rig.Direct, 3)
	first, last := f.start(rig.Client, "first"), f.start(rig.Client, "last", shard.WithGrace(time.Minute))
	f.settle("first", "last")
	first.stop(t)
	f.settle("last")
	last.stop(t)

	assert.ElementsMatch(t, []string{"workers", "assignments", "shards"}, testkit.AwaitChildren(t, rig.Direct, root, 3))
	testkit.AwaitChildren(t, rig.Direct, root+"/shards", 0)
	testkit.AwaitChildren(t, rig.Direct, root+"/workers", 0)
	testkit.AwaitChildren(t, rig.Direct, root+"/assignments", 1)
	for path, want := range map[string]string{
		"/workers":          `{"count":3}`,
		"/assignments/last": `{"count":3,"grace_ms":60000,"shards":[0,1,2]}`,
	} {
		data, _, err := rig.Direct.Get(ctx, root+path)
		require.NoError(t, err)
		assert.JSONEq(t, want, string(data))
	}
}

func TestHooksHearOfEachShard(t *testing.T) {
	t.Parallel()
	var events []string // Close waits for the hook
	rig := testkit.NewRig(t, client.WithHook(func(_ context.Context, e client.Event) {
		if e.Kind == client.WaitEnded || e.Kind == client.HoldEnded {
			kind := map[client.EventKind]string{client.WaitEnded: "wait", client.HoldEnded: "hold"}[e.Kind]
			events = append(events, fmt.Sprintln(e.Recipe, kind, e.Path, errors.Is(e.Err, shard.ErrLost)))
		}
	}))
	f := newFleet(t, rig.Direct, 1)
	w := f.start(rig.Client, "a")
	f.settle("a")
	const line = root + "/shards/0"
	require.NoError(t, rig.Direct.Delete(t.Context(), line+"/"+testkit.AwaitChildren(t, rig.Direct, line, 1)[0], client.AnyVersion))
	f.settle("a")
	w.stop(t)
	require.NoError(t, rig.Client.Close())
	assert.Equal(t, []string{
		"shard wait " + line + " false\n", "shard hold " + line + " true\n",
		"shard wait " + line + " false\n", "shard hold " + line + " false\n",
	}, events)
}
