package integration

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/rwlock"
	"github.com/zkdocent/docent/zktest"
)

func recipesAt(c *client.Client, dir string) map[string]use {
	idle := func(context.Context) error { return nil }
	return map[string]use{
		"mutex":     func(ctx context.Context) error { return lock.New(c, dir).Do(ctx, idle) },
		"multi":     func(ctx context.Context) error { return lock.NewMulti(c, []string{"/other", dir}).Do(ctx, idle) },
		"semaphore": func(ctx context.Context) error { return lock.NewSemaphore(c, dir, 2).Do(ctx, idle) },
		"read":      func(ctx context.Context) error { return rwlock.New(c, dir).Read().Do(ctx, idle) },
		"write":     func(ctx context.Context) error { return rwlock.New(c, dir).Write().Do(ctx, idle) },
		"election":  func(ctx context.Context) error { return election.New(c, dir, "me").Run(ctx, idle) },
		"leader": func(ctx context.Context) error {
			_, err := election.New(c, dir, "").Leader(ctx)
			return errs.Ignore(err, election.ErrNoLeader)
		},
		"contenders": func(ctx context.Context) error {
			_, err := lock.Contenders(ctx, c, dir)
			return err
		},
		"double": func(ctx context.Context) error {
			member := barrier.NewDouble(c, dir, 1)
			if err := member.Enter(ctx); err != nil {
				return err
			}
			return member.Leave(ctx)
		},
	}
}

func TestNoRecipeIsAloneBesideAnotherProtocol(t *testing.T) {
	t.Parallel()
	for name, child := range map[string]struct {
		name string
		mode client.Mode
		want error
	}{
		"ZooKeeper's own lock":    {"x-72057594037927936-", client.EphemeralSequential, lock.ErrIncompatible},
		"a bare number":           {"", client.EphemeralSequential, lock.ErrIncompatible},
		"a name with a timestamp": {"host-1700000000", client.Ephemeral, nil},
		"a key that is a number":  {"0000000000", client.Persistent, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
			for recipe := range recipesAt(c, "") {
				dir := "/" + recipe
				testkit.Create(t, c, dir+"/"+child.name, client.WithMode(child.mode))
				require.ErrorIs(t, recipesAt(c, dir)[recipe](ctx), child.want, recipe)
			}
		})
	}
}

func TestWaiterDoesNotWinBesideALatecomerOfAnotherProtocol(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	m := lock.New(c, "/lock")
	var waiters []*testkit.Future[*lock.Hold]
	for i := range 3 {
		waiters = append(waiters, testkit.Go(func() (*lock.Hold, error) { return m.Acquire(ctx) }))
		testkit.AwaitChildren(t, c, "/lock", i+1)
	}
	testkit.Create(t, c, "/lock/x-72057594037927936-", client.WithMode(client.EphemeralSequential))
	require.NoError(t, waiters[0].Value(t).Release())
	if waiters[1].Err(t) == nil { // it had looked before the other came
		require.NoError(t, waiters[1].Value(t).Release())
	}
	require.ErrorIs(t, waiters[2].Err(t), lock.ErrIncompatible)
}
