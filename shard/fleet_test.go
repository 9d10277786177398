package shard_test

import (
	"context"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/shard"
)

const root = "/shards/indexer"

// eventually looks less often than testkit's, since a move takes 200 ms and a look is costly.
func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, testkit.Patience, 40*time.Millisecond)
}

// A fleet runs workers and keeps a record of their functions. It fails the test if two
// work on one shard at once, or if a token does not rise.
type fleet struct {
	t      *testing.T
	reader *client.Client
	count  int

	mu      sync.Mutex
	running map[int]string // the ID of the worker, by shard
	tokens  map[int]int64  // the latest
	starts  int
}

func newFleet(t *testing.T, reader *client.Client, count int) *fleet {
	return &fleet{t: t, reader: reader, count: count, running: map[int]string{}, tokens: map[int]int64{}}
}

type workFunc = func(context.Context, shard.Shard) error

func untilTold(ctx context.Context, _ shard.Shard) error {
	<-ctx.Done()
	return ctx.Err()
}

// A worker is a call of Run, which ends with the test at the latest.
type worker struct {
	*testkit.Future[any]
	cancel context.CancelFunc
}

func run(t *testing.T, w *shard.Worker, work workFunc) worker {
	ctx, cancel := context.WithCancel(t.Context())
	running := worker{testkit.Go(func() (any, error) { return nil, w.Run(ctx, work) }), cancel}
	t.Cleanup(func() { _ = running.Err(t) })
	return running
}

func (w worker) stop(t *testing.T) {
	t.Helper()
	w.cancel()
	require.ErrorIs(t, w.Err(t), context.Canceled)
}

func (f *fleet) start(c *client.Client, id string, opts ...shard.Option) worker {
	return f.startWith(c, id, untilTold, opts...)
}

func (f *fleet) startWith(c *client.Client, id string, work workFunc, opts ...shard.Option) worker {
	return run(f.t, shard.New(c, root, f.count, id, opts...), func(ctx context.Context, s shard.Shard) error {
		f.mu.Lock()
		assert.Empty(f.t, f.running[s.Index], "%s has started shard %d beside another", id, s.Index)
		assert.Greater(f.t, s.Token, f.tokens[s.Index])
		f.running[s.Index], f.tokens[s.Index] = id, s.Token
		f.starts++
		f.mu.Unlock()
		defer func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			delete(f.running, s.Index)
		}()
		return work(ctx, s)
	})
}

// owners returns whose function is running for each shard.
func (f *fleet) owners() map[int]string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.running)
}

// shares returns how many functions each worker is running.
func (f *fleet) shares() map[string]int {
	shares := make(map[string]int)
	for _, id := range f.owners() {
		shares[id]++
	}
	return shares
}

// takeStarts returns how many functions have started since its last call.
func (f *fleet) takeStarts() (n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n, f.starts = f.starts, 0
	return n
}

// settle waits until exactly these workers share the shards evenly, and both their functions
// and a reader say so.
func (f *fleet) settle(ids ...string) (status shard.Status) {
	f.t.Helper()
	eventually(f.t, func(collect *assert.CollectT) {
		require.Equal(collect, f.count, len(f.owners()))
		shares := f.shares()
		for _, id := range ids {
			require.Contains(collect, []int{f.count / len(ids), (f.count + len(ids) - 1) / len(ids)}, shares[id], id)
		}
		var err error
		status, err = shard.Read(f.t.Context(), f.reader, root)
		require.NoError(collect, err)
		require.Equal(collect, slices.Sorted(slices.Values(ids)), status.Workers)
		require.Len(collect, status.Shards, f.count)
		require.True(collect, status.Settled(), status)
		f.mu.Lock()
		defer f.mu.Unlock()
		for i, p := range status.Shards {
			assert.Equal(collect, shard.Placement{Index: i, Owner: f.running[i], Token: f.tokens[i], Assignee: f.running[i]}, p)
		}
	})
	return status
}

// slowToStop returns a function that goes on after its context has ended, until finish is
// called. It sends each shard whose context has ended.
func slowToStop(t *testing.T) (work workFunc, told <-chan shard.Shard, finish func()) {
	shards := make(chan shard.Shard, 100)
	finished, finish := context.WithCancel(t.Context())
	return func(ctx context.Context, s shard.Shard) error {
		<-ctx.Done()
		shards <- s
		<-finished.Done()
		return nil
	}, shards, finish
}
