package shard_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/zkdocent/docent/shard"
	"github.com/zkdocent/docent/zktest"
)

// startInTurn starts workers with a minute of grace. They become the assigner in that order.
func startInTurn(f *fleet, server *zktest.Memory, ids ...string) map[string]worker {
	workers := make(map[string]worker)
	for i, id := range ids {
		workers[id] = f.start(server.Connect(f.t), id, shard.WithGrace(time.Minute))
		f.settle(ids[:i+1]...)
	}
	f.takeStarts()
	return workers
}

func TestRollingDeployMovesNothing(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server, ids := zktest.NewMemory(t), []string{"c", "a", "b"}
		f := newFleet(t, server.Connect(t), 64)
		workers, before := startInTurn(f, server, ids...), f.owners()
		for range 2 { // the second absence has a whole grace period too
			for _, id := range ids {
				workers[id].stop(t)
				time.Sleep(50 * time.Second)
				workers[id] = f.start(server.Connect(t), id, shard.WithGrace(time.Minute))
				f.settle(ids...)
			}
			assert.Equal(t, before, f.owners())
			assert.Equal(t, 64, f.takeStarts())
		}
	})
}

func TestGraceDoesNotRestartWithANewAssigner(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		f := newFleet(t, server.Connect(t), 12)
		workers := startInTurn(f, server, "assigner", "stays", "goes")
		workers["goes"].stop(t)
		time.Sleep(30 * time.Second)
		workers["assigner"].stop(t)

		time.Sleep(29 * time.Second)
		assert.Equal(t, 4, f.shares()["stays"])
		time.Sleep(2 * time.Second)
		assert.Equal(t, 8, f.shares()["stays"], "a worker that is absent gets no more")
		time.Sleep(30 * time.Second)
		assert.Equal(t, 12, f.shares()["stays"])
		assert.Equal(t, 8, f.takeStarts())
	})
}

func TestWorkersThatAllRestartGetTheirShardsBack(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		f := newFleet(t, server.Connect(t), 12)
		workers, before := startInTurn(f, server, "a", "b", "c"), f.owners()
		for _, w := range workers {
			w.stop(t)
		}
		time.Sleep(2 * time.Minute)
		for _, id := range []string{"c", "b", "a"} {
			f.start(server.Connect(t), id, shard.WithGrace(time.Minute))
			time.Sleep(20 * time.Second)
		}
		assert.Equal(t, before, f.owners())
		assert.Equal(t, 12, f.takeStarts())
	})
}

func TestFunctionThatIsSlowToStopHoldsUpOnlyItsOwnShard(t *testing.T) {
	t.Parallel()
	for _, grace := range []time.Duration{0, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			server := zktest.NewMemory(t)
			f := newFleet(t, server.Connect(t), 12)
			slowly, _, finish := slowToStop(t)
			slow := f.startWith(server.Connect(t), "slow", func(ctx context.Context, s shard.Shard) error {
				if s.Index == 0 {
					return slowly(ctx, s)
				}
				return untilTold(ctx, s)
			}, shard.WithGrace(grace))
			f.settle("slow")
			f.start(server.Connect(t), "stays")
			goes := f.start(server.Connect(t), "goes")
			f.settle("slow", "stays", "goes")

			slow.cancel()
			goes.stop(t)
			time.Sleep(time.Second)
			if grace > 0 {
				assert.Equal(t, map[string]int{"slow": 1, "stays": 8}, f.shares(), "a worker that is stopping gets no more")
			}
			time.Sleep(grace)
			assert.Equal(t, map[string]int{"slow": 1, "stays": 11}, f.shares())
			finish()
			f.settle("stays")
		})
	}
}

func TestWorkerThatIsSlowToStopGetsItsShardsBack(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		f := newFleet(t, server.Connect(t), 12)
		work, _, finish := slowToStop(t)
		old := f.startWith(server.Connect(t), "a", work, shard.WithGrace(time.Minute))
		f.start(server.Connect(t), "b")
		f.settle("a", "b")
		before := f.owners()
		f.takeStarts()

		old.cancel()
		time.Sleep(time.Second)
		f.start(server.Connect(t), "a", shard.WithGrace(time.Minute))
		time.Sleep(50 * time.Second)
		finish()
		old.stop(t)
		time.Sleep(time.Minute)
		assert.Equal(t, before, f.owners())
		assert.Equal(t, 6, f.takeStarts())
	})
}
