package integration

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/rwlock"
	"github.com/zkdocent/docent/shard"
	"github.com/zkdocent/docent/zktest"
)

// A use works one recipe. It keeps its values from one call to the next, so
// that whatever they remember has to outlast what the test does in between.
type use func(context.Context) error

func everyRecipe(c *client.Client) map[string]use {
	idle := func(context.Context) error { return nil }
	var (
		hits    = counter.New(c, "/app/counter")
		jobs    = queue.New(c, "/app/queue")
		gate    = barrier.New(c, "/app/barrier")
		members = barrier.NewDouble(c, "/app/double", 1)
		rw      = rwlock.New(c, "/app/rwlock")
		limit   = counter.New(c, "/app/live/limit", counter.WithInt32())
		live    = lock.NewLiveSemaphore(c, "/app/live", "/app/live/limit")
	)
	return map[string]use{
		"mutex":     func(ctx context.Context) error { return lock.New(c, "/app/mutex").Do(ctx, idle) },
		"semaphore": func(ctx context.Context) error { return lock.NewSemaphore(c, "/app/semaphore", 2).Do(ctx, idle) },
		"multi":     func(ctx context.Context) error { return lock.NewMulti(c, []string{"/app/a", "/app/b"}).Do(ctx, idle) },
		"rwlock":    func(ctx context.Context) error { return errors.Join(rw.Read().Do(ctx, idle), rw.Write().Do(ctx, idle)) },
		"election":  func(ctx context.Context) error { return election.New(c, "/app/election", "me").Run(ctx, idle) },
		"barrier":   func(ctx context.Context) error { return errors.Join(gate.Set(ctx), gate.Remove(ctx), gate.Wait(ctx)) },
		"double":    func(ctx context.Context) error { return errors.Join(members.Enter(ctx), members.Leave(ctx)) },
		"live semaphore": func(ctx context.Context) error {
			if err := limit.Set(ctx, 2); err != nil { // each time, as the upheaval may have lost the data
				return err
			}
			return live.Do(ctx, idle)
		},
		"counter": func(ctx context.Context) error {
			before, err := hits.Get(ctx)
			if err != nil {
				return err
			}
			after, err := hits.Add(ctx, 1)
			if err == nil && after != before+1 {
				err = fmt.Errorf("%d and 1 made %d", before, after)
			}
			return err
		},
		"queue": func(ctx context.Context) error {
			if err := jobs.Put(ctx, []byte("job")); err != nil {
				return err
			}
			item, err := jobs.Take(ctx)
			if err != nil {
				return err
			}
			return item.Ack(ctx)
		},
		"shard": func(ctx context.Context) error {
			ctx, stop := context.WithCancel(ctx)
			defer stop()
			err := shard.New(c, "/app/shards", 1, "me").Run(ctx, func(context.Context, shard.Shard) error { stop(); return nil })
			if errors.Is(err, context.Canceled) {
				return nil
			}
			return err
		},
		"schedule": func(ctx context.Context) error { return runOnePeriod(ctx, c, "/app/schedule") },
		"config":   func(ctx context.Context) error { return configwatch.Publish(ctx, c, "/app/other.yml", []byte("a: 1")) },
		"naming": func(ctx context.Context) error {
			registration, err := naming.New(c, "/app/services").Register(ctx, naming.Instance{Name: "brief", Address: "::1", Port: 1})
			if err != nil {
				return err
			}
			return registration.Close()
		},
	}
}

// checkEveryRecipeAcross runs all recipes on c, before and after an upheaval
// that costs c its session.
func checkEveryRecipeAcross(t *testing.T, c *client.Client, upheaval func()) {
	ctx, uses := testkit.Context(t), everyRecipe(c)
	type settings struct{ Round int }
	require.NoError(t, configwatch.Publish(ctx, c, "/app/config.yml", []byte("round: 1")))
	config, err := configwatch.Watch[settings](ctx, c, "/app/config.yml", configwatch.YAML)
	require.NoError(t, err)
	defer config.Close()
	registry, group := naming.New(c, "/app/services"), naming.NewGroup(c, "/app/group")
	registration, err := registry.Register(ctx, naming.Instance{Name: "api", Address: "127.0.0.1", Port: 1})
	require.NoError(t, err)
	defer registration.Close()
	service, err := registry.Watch(ctx, "api")
	require.NoError(t, err)
	defer service.Close()
	membership, err := group.Join(ctx, "me", nil)
	require.NoError(t, err)
	defer membership.Close()

	check := func(round int) {
		for name, use := range uses {
			require.NoError(t, use(ctx), name)
		}
		require.NoError(t, configwatch.Publish(ctx, c, "/app/config.yml", fmt.Appendf(nil, "round: %d", round)))
		instance := registration.Instance()
		instance.Port = round
		require.NoError(t, registration.Update(ctx, instance))
		testkit.Eventually(t, func(collect *assert.CollectT) {
			assert.Equal(collect, round, config.Get().Round)
			picked, _ := service.Pick()
			assert.Equal(collect, round, picked.Port)
			members, _ := group.Members(ctx)
			assert.Len(collect, members, 1)
		})
	}
	check(2)
	session, err := c.Session(ctx)
	require.NoError(t, err)
	upheaval()
	testkit.Receive(t, session.Done())
	check(3)
}

func TestEveryRecipeUnderARestrictiveACL(t *testing.T) {
	t.Parallel()
	// Not even the creator may change an ACL.
	const perms = client.PermAll &^ client.PermAdmin
	ctx := testkit.Context(t)
	rig := testkit.NewRig(t, client.WithDigestAuth("app", "secret"), client.WithACL(client.CreatorACL(perms)))
	_, err := rig.Direct.SetACL(ctx, "/", []client.ACL{client.DigestACL(perms, "app", "secret")}, client.AnyVersion)
	require.NoError(t, err)

	checkEveryRecipeAcross(t, rig.Client, func() { require.NoError(t, rig.Proxy.ExpireSessions(ctx)) })

	for name, use := range everyRecipe(zktest.Connect(t, rig.Connect, client.WithDigestAuth("app", "wrong"))) {
		require.ErrorIs(t, use(ctx), client.ErrNoAuth, name)
	}
}

func TestCallThatRacesWithCloseSaysSo(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	for round := range 25 {
		c := zktest.Connect(t, zktest.Chroot(t))
		uses := everyRecipe(c)
		uses["try"] = func(ctx context.Context) error {
			return lock.NewSemaphore(c, "/app/try", 1).Do(ctx, func(ctx context.Context) error { return c.Sync(ctx, "/") }, lock.WithMaxWait(0))
		}
		for i := range 3 {
			uses[fmt.Sprint("waiter ", i)] = uses["semaphore"]
		}
		var calls atomic.Int64
		enough := make(chan struct{})
		results := make(map[string]*testkit.Future[any])
		for name, use := range uses {
			results[name] = testkit.Go(func() (any, error) {
				for {
					if err := use(ctx); err != nil {
						return nil, err
					}
					if calls.Add(1) == int64(1+round) {
						close(enough)
					}
				}
			})
		}
		testkit.Receive(t, enough)
		require.NoError(t, c.Close())
		for name, result := range results {
			require.ErrorIs(t, result.Err(t), client.ErrClosed, name)
		}
	}
}
