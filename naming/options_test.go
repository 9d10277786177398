package naming_test

import (
	"io"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/zktest"
)

func TestAnOptionThatCannotApplyIsRefused(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	options := map[string]naming.Option{
		"WithoutWaiting":  naming.WithoutWaiting(),
		"WithSpringCloud": naming.WithSpringCloud(),
		"WithStrategy":    naming.WithStrategy(naming.Random),
		"WithCooldown":    naming.WithCooldown(time.Second),
		"WithEmptyGrace":  naming.WithEmptyGrace(time.Second),
	}
	registry := naming.New(c, "/services", slices.Collect(maps.Values(options))...) // New takes them all.
	group := naming.NewGroup(c, "/group")
	for name, option := range options {
		check := func(applies bool, started io.Closer, err error) {
			t.Helper()
			if applies || name == "WithoutWaiting" {
				require.NoError(t, err, name)
				require.NoError(t, started.Close())
				return
			}
			require.ErrorIs(t, err, client.ErrBadArguments)
			require.ErrorContains(t, err, name)
		}
		registration, err := registry.Register(ctx, naming.Instance{Name: "B", Address: "10.0.0.1", Port: 80}, option)
		check(name == "WithSpringCloud", registration, err)
		service, err := registry.Watch(ctx, "B", option)
		check(name != "WithSpringCloud", service, err)
		membership, err := group.Join(ctx, name, nil, option)
		check(false, membership, err)
		roster, err := group.Watch(ctx, option)
		check(false, roster, err)
	}

	_, err := registry.Lookup(ctx, "a/b")
	require.ErrorIs(t, err, naming.ErrInvalid)
	require.ErrorIs(t, err, client.ErrBadArguments)
}
