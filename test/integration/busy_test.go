//go:build peers

package integration

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/zktest"
)

// busyTimeout is the default session timeout, for which G2 names its slowest link.
const busyTimeout = 30 * time.Second

// A busyRig is a client that has a hold.
type busyRig struct {
	*testkit.Rig
	hold *lock.Hold
	log  testkit.Log
}

func newBusyRig(t *testing.T, newRig func(testing.TB, ...client.Option) *testkit.Rig) *busyRig {
	t.Helper()
	r := new(busyRig)
	r.Rig = newRig(t, client.WithSessionTimeout(busyTimeout), r.log.Option(slog.LevelWarn))
	for path, size := range map[string]int{"/small": 10, "/medium": 100_000, "/large": 1_000_000} {
		_, err := r.Direct.Create(t.Context(), path, make([]byte, size))
		require.NoError(t, err)
	}
	r.hold = acquire(t, r.Client)
	return r
}

func (r *busyRig) narrow(megabits int) { r.Proxy.LimitBandwidth(megabits * 125_000) }

// load has callers repeat call for longer than a lease lasts, and returns how often it succeeded.
func (r *busyRig) load(t *testing.T, callers int, call func(context.Context) error) int {
	t.Helper()
	ctx := testkit.Timeout(t, busyTimeout*3/2)
	var succeeded atomic.Int64
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			for ctx.Err() == nil {
				if err := call(ctx); err == nil {
					succeeded.Add(1)
				} else {
					assert.ErrorIs(t, err, context.DeadlineExceeded)
				}
			}
		})
	}
	all.Wait()
	r.Proxy.LimitBandwidth(0)
	require.NoError(t, r.hold.Err())
	return int(succeeded.Load())
}

func (r *busyRig) get(path string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, _, err := r.Client.Get(ctx, path)
		return err
	}
}

// busyLoads fill a narrow link in different ways, and require the hold to last.
var busyLoads = map[string]func(*testing.T, *busyRig){
	"many reads": func(t *testing.T, r *busyRig) {
		r.narrow(10)
		assert.Positive(t, r.load(t, 75, r.get("/medium")))
		assert.Empty(t, r.log.String())
	},
	"one large read after another": func(t *testing.T, r *busyRig) {
		r.narrow(1)
		assert.Positive(t, r.load(t, 1, r.get("/large")))
		assert.Empty(t, r.log.String())
	},
	"large writes": func(t *testing.T, r *busyRig) {
		r.narrow(1)
		data := make([]byte, 1_000_000)
		assert.Positive(t, r.load(t, 3, func(ctx context.Context) error {
			_, err := r.Client.Set(ctx, "/large", data, client.AnyVersion)
			return err
		}))
		assert.Empty(t, r.log.String())
	},
	"replies that are suddenly large": func(t *testing.T, r *busyRig) {
		for range 100 {
			require.NoError(t, r.get("/small")(t.Context()))
		}
		r.narrow(10)
		assert.Positive(t, r.load(t, 75, r.get("/large")))
	},
	"a few large replies and then none": func(t *testing.T, r *busyRig) {
		r.narrow(1)
		var reads sync.WaitGroup
		for range 3 {
			reads.Go(func() { assert.NoError(t, r.get("/large")(t.Context())) })
		}
		r.load(t, 1, func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		})
		reads.Wait()
	},
	"the close of a large mirror": func(t *testing.T, r *busyRig) {
		const nodes, nameSize = 2000, 2500 // as many bytes as 100,000 usual paths
		testkit.Create(t, r.Direct, "/tree")
		paths := make([]string, nodes)
		for i := range paths {
			paths[i] = fmt.Sprintf("/tree/%0*d", nameSize, i)
			testkit.Create(t, r.Direct, paths[i])
		}
		mirror, err := recipes.NewMirror(r.Client, recipes.ScopeNode, paths...) // which watches each
		require.NoError(t, err)
		require.NoError(t, mirror.Wait(testkit.Context(t)))
		r.narrow(1)
		require.NoError(t, mirror.Close())
		assert.Positive(t, r.load(t, 1, func(ctx context.Context) error {
			time.Sleep(10 * time.Millisecond)
			return r.get("/small")(ctx)
		}))
		assert.Empty(t, r.log.String())
		testkit.Eventually(t, func(collect *assert.CollectT) {
			assert.GreaterOrEqual(collect, testkit.Count(r.Proxy, zktest.Is(zktest.OpRemoveWatches)), nodes)
		})
	},
	"writes that are given up": func(t *testing.T, r *busyRig) {
		r.narrow(10)
		data := make([]byte, 100_000)
		var sent, unsent atomic.Int64
		r.load(t, 50, func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, busyTimeout/60)
			defer cancel()
			_, err := r.Client.Set(ctx, "/medium", data, client.AnyVersion)
			if err == nil || errors.Is(err, client.ErrOutcomeUnknown) {
				sent.Add(1)
			} else {
				unsent.Add(1)
			}
			return err
		})
		_, stat, err := r.Client.Get(testkit.Context(t), "/medium")
		require.NoError(t, err)
		assert.EqualValues(t, sent.Load(), stat.Version, "a write that says it was not applied never is")
		assert.Greater(t, unsent.Load(), sent.Load(), "the link carries an eighth of them")
	},
}

// The largest message takes nearly all the time that G2 allows, so on a real clock a machine that
// stalls for a few seconds would fail this.
func TestBusyClientKeepsItsHold(t *testing.T) { // alone, as it would starve the tests of leases
	for name, load := range busyLoads {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { load(t, newBusyRig(t, testkit.NewMemoryRig)) })
		})
	}
}

// A client gets rid of replies that hold up its renewal by connecting again, which takes time.
func TestHoldOutlivesABacklogAndASlowReconnect(t *testing.T) { // alone, as it would starve the tests of leases
	for name, test := range map[string]struct {
		megabits, callers, size int
		dialing                 time.Duration // is how long the server takes to accept a connection
	}{
		"many replies":        {1, 200, 32_000, busyTimeout / 5},
		"many large replies":  {10, 75, 1_000_000, busyTimeout / 5},
		"the largest replies": {1, 3, 1_000_000, busyTimeout / 20},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := zktest.NewMemory(t)
				dial := func(ctx context.Context, network, address string) (net.Conn, error) {
					wait := test.dialing
					if strings.HasPrefix(address, "silent") {
						wait = time.Hour
					}
					if !chans.Sleep(ctx, wait) {
						return nil, ctx.Err()
					}
					return server.Dial(ctx, network, address)
				}
				c := zktest.Connect(t, "server,silent-1,silent-2", client.WithDialer(dial))
				r := &busyRig{Rig: &testkit.Rig{Proxy: server.Proxy, Client: c}, hold: acquire(t, c)}
				_, err := c.Create(t.Context(), "/large", make([]byte, test.size))
				require.NoError(t, err)
				for range 100 {
					require.NoError(t, r.get("/")(t.Context()))
				}
				r.narrow(test.megabits)
				time.Sleep(busyTimeout / 4)
				assert.Positive(t, r.load(t, test.callers, r.get("/large")))
			})
		})
	}
}
