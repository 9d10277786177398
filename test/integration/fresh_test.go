//go:build peers

package integration

import (
	"context"
	"testing"
	"time"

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
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/shard"
	"github.com/zkdocent/docent/zktest"
)

// A follower that is cut off goes on answering reads from its old state.
func TestNoOldAnswerFromAFollowerThatIsCutOff(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), newCluster(t, zktest.WithConfig("syncLimit=300"))
	long := client.WithSessionTimeout(10 * time.Minute)
	lagging := make(map[string]*client.Client) // Each has its own, as a client's reads wait behind its writes.
	for name := range sightings {
		lagging[name] = zktest.Connect(t, c.followers[0].Addr(), long)
	}

	c.followers[0].Isolate(zktest.Both)
	makeNews(t, zktest.Connect(t, c.leader.Addr(), long))
	answers := make(map[string]*testkit.Future[bool])
	for name, sees := range sightings {
		answers[name] = testkit.Go(func() (bool, error) { return sees(ctx, lagging[name]) })
	}
	time.Sleep(500 * time.Millisecond) // A call that believes the follower has time to do so.
	c.followers[0].Rejoin()

	for name, answer := range answers {
		t.Run(name, func(t *testing.T) { assert.True(t, answer.Value(t)) })
	}
}

// makeNews writes something with each recipe.
func makeNews(t *testing.T, c *client.Client) {
	ctx := testkit.Context(t)
	registration, err := naming.New(c, "/services").Register(ctx, naming.Instance{Name: "api", Address: "127.0.0.1", Port: 80})
	require.NoError(t, err)
	t.Cleanup(func() { _ = registration.Close() })
	membership, err := naming.NewGroup(c, "/group").Join(ctx, "ann", nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = membership.Close() })
	term, err := election.New(c, "/election", "ann").Campaign(ctx)
	require.NoError(t, err)
	t.Cleanup(func() { _ = term.Release() })

	require.NoError(t, configwatch.Publish(ctx, c, "/document", []byte(`{"port":80}`)))
	require.NoError(t, configwatch.Publish(ctx, c, "/config/shop/port", []byte("80")))
	require.NoError(t, counter.New(c, "/counter").Set(ctx, 7))
	require.NoError(t, counter.New(c, "/limit", counter.WithInt32()).Set(ctx, 1))
	require.NoError(t, queue.New(c, "/queue").Put(ctx, []byte("job")))
	require.NoError(t, barrier.New(c, "/barrier").Set(ctx))

	once, stop := context.WithCancel(ctx)
	defer stop()
	err = schedule.New(c, "/schedule", schedule.Every(100*time.Millisecond)).Run(once, func(context.Context, schedule.Run) error {
		stop()
		return nil
	})
	require.ErrorIs(t, err, context.Canceled)

	once, stop = context.WithCancel(ctx)
	defer stop()
	err = shard.New(c, "/shards", 1, "ann").Run(once, func(context.Context, shard.Shard) error {
		stop()
		return nil
	})
	require.ErrorIs(t, err, context.Canceled)
}

type portSettings struct{ Port int }

// sightings has the one-off reads and first loads. Each reports whether it has seen what makeNews wrote.
var sightings = map[string]func(context.Context, *client.Client) (bool, error){
	"Registry.Lookup": func(ctx context.Context, c *client.Client) (bool, error) {
		instances, err := naming.New(c, "/services").Lookup(ctx, "api")
		return len(instances) == 1, err
	},
	"Registry.Names": func(ctx context.Context, c *client.Client) (bool, error) {
		names, err := naming.New(c, "/services").Names(ctx)
		return len(names) == 1, err
	},
	"Registry.Watch": func(ctx context.Context, c *client.Client) (bool, error) {
		service, err := naming.New(c, "/services").Watch(ctx, "api")
		if err != nil {
			return false, err
		}
		defer service.Close()
		return len(service.Instances()) == 1, nil
	},
	"Group.Members": func(ctx context.Context, c *client.Client) (bool, error) {
		members, err := naming.NewGroup(c, "/group").Members(ctx)
		return len(members) == 1, err
	},
	"Group.Watch": func(ctx context.Context, c *client.Client) (bool, error) {
		roster, err := naming.NewGroup(c, "/group").Watch(ctx)
		if err != nil {
			return false, err
		}
		defer roster.Close()
		return len(roster.Members()) == 1, nil
	},
	"configwatch.Read": func(ctx context.Context, c *client.Client) (bool, error) {
		document, err := configwatch.Read(ctx, c, "/document")
		return len(document.Data) > 0, err
	},
	"configwatch.Watch": func(ctx context.Context, c *client.Client) (bool, error) {
		return hasPort(configwatch.Watch[portSettings](ctx, c, "/document", configwatch.JSON))
	},
	"configwatch.WatchSpring": func(ctx context.Context, c *client.Client) (bool, error) {
		return hasPort(configwatch.WatchSpring[portSettings](ctx, c, "/config", "shop"))
	},
	"Mirror": func(ctx context.Context, c *client.Client) (bool, error) {
		mirror, err := recipes.NewMirror(c, recipes.ScopeTree, "/config", "/group")
		if err != nil {
			return false, err
		}
		defer mirror.Close()
		err = mirror.Wait(ctx)
		return len(mirror.Entries()) == 5, err
	},
	"Counter.Get": func(ctx context.Context, c *client.Client) (bool, error) {
		value, err := counter.New(c, "/counter").Get(ctx)
		return value == 7, err
	},
	"Counter.Observe": func(ctx context.Context, c *client.Client) (bool, error) {
		return <-counter.New(c, "/counter").Observe(ctx) == 7, nil
	},
	"Counter.CompareAndSet": func(ctx context.Context, c *client.Client) (bool, error) {
		return counter.New(c, "/counter").CompareAndSet(ctx, 7, 7)
	},
	"Queue.Len": func(ctx context.Context, c *client.Client) (bool, error) {
		n, err := queue.New(c, "/queue").Len(ctx)
		return n == 1, err
	},
	"Queue.Peek": func(ctx context.Context, c *client.Client) (bool, error) {
		items, err := queue.New(c, "/queue").Peek(ctx, 1)
		return len(items) == 1, err
	},
	"Barrier.IsSet": func(ctx context.Context, c *client.Client) (bool, error) {
		return barrier.New(c, "/barrier").IsSet(ctx)
	},
	"Election.Observe": func(ctx context.Context, c *client.Client) (bool, error) {
		status := <-election.New(c, "/election", "").Observe(ctx)
		return status.HasLeader, status.Err
	},
	"a live limit": func(ctx context.Context, c *client.Client) (bool, error) {
		hold, err := lock.NewLiveSemaphore(c, "/pool", "/limit").TryAcquire(ctx)
		if err != nil {
			return false, err
		}
		return true, hold.Release()
	},
	"schedule.ReadStatus": func(ctx context.Context, c *client.Client) (bool, error) {
		status, err := schedule.ReadStatus(ctx, c, "/schedule")
		return status.Last.Number == 1, err
	},
	"shard.Read": func(ctx context.Context, c *client.Client) (bool, error) {
		status, err := shard.Read(ctx, c, "/shards")
		return len(status.Shards) == 1, err
	},
	"shard.Observe": func(ctx context.Context, c *client.Client) (bool, error) {
		status := <-shard.Observe(ctx, c, "/shards")
		return len(status.Shards) == 1, status.Err
	},
}

func hasPort(cfg *configwatch.Config[portSettings], err error) (bool, error) {
	if err != nil {
		return false, err
	}
	defer cfg.Close()
	return cfg.Get().Port == 80, nil
}
