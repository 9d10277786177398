package configwatch_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func watchSpring(t *testing.T, c *client.Client, opts ...configwatch.Option) *configwatch.Config[server] {
	t.Helper()
	cfg, err := configwatch.WatchSpring[server](testkit.Context(t), c, "/config", "shop", opts...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = cfg.Close() })
	return cfg
}

func TestSpringPrecedence(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	publish(t, c, "/config/other/host", "other")
	publish(t, c, "/config/shop,default/host", "default")
	publish(t, c, "/config/application/port", "1")
	assert.Equal(t, server{Host: "default", Port: 1}, watchSpring(t, c).Get())

	cfg := watchSpring(t, c, configwatch.WithProfiles("prod, eu"), configwatch.WithSpringMode(configwatch.SpringBootstrap))
	contexts := []string{"application", "application,prod", "application,eu", "shop", "shop,prod", "shop,eu"}
	for _, name := range contexts {
		publish(t, c, "/config/"+name+"/host", name)
		await(t, cfg, server{Host: name, Port: 1})
	}
	for i := len(contexts) - 1; i > 0; i-- {
		require.NoError(t, c.DeleteTree(ctx, "/config/"+contexts[i]))
		await(t, cfg, server{Host: contexts[i-1], Port: 1})
	}

	publish(t, c, "/config/all::prod/port", "2")
	assert.Equal(t, server{Port: 2}, watchSpring(t, c,
		configwatch.WithProfiles("prod"), configwatch.WithProfileSeparator("::"), configwatch.WithDefaultContext("all")).Get())
}

func TestSpringRefusesWhatItsTwoModesReadDifferently(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	prod := configwatch.WithProfiles("prod", "eu")
	for path, text := range map[string]string{
		"shop/port": "1", "application,prod/PORT": "01", // the same value
		"shop/unknown": "a", "application,prod/unknown": "b", // no field
		"shop/host": "a", "application,prod/host": "${tags.b}", "shop,prod/host": "c", // overridden in both
		"application,eu/tags/b": "b",
	} {
		publish(t, c, "/config/"+path, text)
	}
	cfg := watchSpring(t, c, prod)
	assert.Equal(t, "c", cfg.Get().Host)

	require.NoError(t, c.DeleteTree(ctx, "/config/shop,prod"))
	testkit.Eventually(t, func(c *assert.CollectT) {
		assert.Regexp(c, `"/config/shop", key "host".*"/config/application,prod".*WithSpringMode`, cfg.Status().Err)
	})
	_, err := configwatch.WatchSpring[server](ctx, c, "/config", "shop", prod)
	require.ErrorIs(t, err, configwatch.ErrInvalid)
	assert.Equal(t, "a", watchSpring(t, c, prod, configwatch.WithSpringMode(configwatch.SpringBootstrap)).Get().Host)
	assert.Equal(t, "b", watchSpring(t, c, prod, configwatch.WithSpringMode(configwatch.SpringImport)).Get().Host)
}

func TestSpringProperties(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	publish(t, c, "/config/shop", "not a property")
	publish(t, c, "/config/shop/PORT", "\ufeff1\r\n")
	publish(t, c, "/config/shop/tags/a/b", "1")
	publish(t, c, "/config/shop/tags/a-z", "2")
	publish(t, c, "/config/shop/tags.c", "3")
	publish(t, c, "/config/shop/tags/c/d", "4")
	testkit.Create(t, c, "/config/shop/tags/empty")
	_, err := c.Multi(ctx, znodes.KeepOp("/config/shop/tags/empty"))
	require.NoError(t, err)
	want := server{Port: 1, Tags: map[string]string{"a.b": "1", "a-z": "2", "c": "3", "c.d": "4", "empty": ""}}
	require.NoError(t, c.UseReceipt(ctx, "/config/shop/tags", func(r *client.Receipt) error {
		calls.Discard(r)
		assert.Equal(t, want, watchSpring(t, c, configwatch.WithStrict()).Get())
		return nil
	}))

	cfg := watchSpring(t, c)
	_, err = c.Multi(ctx, client.DeleteOp("/config/shop/tags/a-z", 0), client.CreateOp("/config/shop/tags/a-y", []byte("2")))
	require.NoError(t, err)
	want.Tags = map[string]string{"a.b": "1", "a-y": "2", "c": "3", "c.d": "4", "empty": ""}
	await(t, cfg, want)
}

func TestSpringKeepsTheLastGoodValue(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	const port = "/config/shop/port"
	opts := []configwatch.Option{
		configwatch.WithCacheFile(filepath.Join(t.TempDir(), "cache")), configwatch.WithDefaults(server{Host: "h"}),
		configwatch.WithValidation(func(s server) error {
			if s.Port < 0 {
				return errors.New("the port is negative")
			}
			return nil
		}),
	}
	_, err := configwatch.WatchSpring[server](ctx, c, "/config", "shop", opts...)
	require.ErrorIs(t, err, configwatch.ErrMissing)
	publish(t, c, port, "1")
	cfg, good := watchSpring(t, c, opts...), server{Host: "h", Port: 1}
	refused := func(want string) {
		t.Helper()
		testkit.Eventually(t, func(c *assert.CollectT) { assert.ErrorContains(c, cfg.Status().Err, want) })
		assert.Equal(t, good, cfg.Get())
		assert.Equal(t, map[string]int32{port: 0}, cfg.Status().Versions)
	}
	for text, want := range map[string]string{
		"hunter2":          `"/config/shop/port", key "port": the value does not fit the type int`,
		"-1":               "the port is negative",
		"\xff":             "not UTF-8",
		gzipped(t, "9090"): "the data is gzip",
	} {
		publish(t, c, port, text)
		refused(want)
	}
	require.NoError(t, c.Delete(ctx, port, client.AnyVersion))
	refused("there is no property")

	_, err = c.Create(ctx, port, []byte("2"), client.WithNodeACL(client.WorldACL(client.PermAdmin)))
	require.NoError(t, err)
	_, err = configwatch.WatchSpring[server](ctx, c, "/config", "shop")
	require.ErrorIs(t, err, client.ErrNoAuth)
	cached := watchSpring(t, c, opts...)
	assert.Equal(t, good, cached.Get())
	assert.True(t, cached.Status().FromCache)
}

func TestSpringShowsATransactionWhole(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	publish(t, rig.Direct, "/config/application/host", "0")
	publish(t, rig.Direct, "/config/shop/port", "0")
	cfg := watchSpring(t, rig.Client)
	values := cfg.Observe(ctx)
	testkit.Receive(t, values)
	for i, text := range []string{"1", "2", "3", "4"} {
		if i == 2 {
			rig.Proxy.Cut()
		}
		_, err := rig.Direct.Multi(ctx,
			client.SetOp("/config/application/host", []byte(text), client.AnyVersion),
			client.SetOp("/config/shop/port", []byte(text), client.AnyVersion))
		require.NoError(t, err)
		assert.Equal(t, server{Host: text, Port: i + 1}, testkit.Receive(t, values))
	}
}

func TestSpringShowsNoHalfTransactionUnderConstantChange(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	const pairs, rounds = 10, 60
	name := func(side string, i int) string { return fmt.Sprint("/config/shop/tags/", side, i) }
	for i := range pairs {
		publish(t, rig.Direct, name("a", i), "0")
		publish(t, rig.Direct, name("b", i), "0")
	}
	var torn atomic.Bool
	cfg := watchSpring(t, rig.Client, configwatch.WithValidation(func(s server) error { // which sees every value
		for i := range pairs {
			torn.CompareAndSwap(false, s.Tags[fmt.Sprint("a", i)] != s.Tags[fmt.Sprint("b", i)])
		}
		return nil
	}))
	rig.Proxy.Delay(time.Millisecond)
	want := server{Tags: make(map[string]string)}
	for n := range pairs * rounds {
		i, text := n%pairs, fmt.Sprint(n)
		_, err := rig.Direct.Multi(ctx, client.SetOp(name("a", i), []byte(text), client.AnyVersion), client.SetOp(name("b", i), []byte(text), client.AnyVersion))
		require.NoError(t, err)
		want.Tags[fmt.Sprint("a", i)], want.Tags[fmt.Sprint("b", i)] = text, text
	}
	await(t, cfg, want)
	assert.False(t, torn.Load())
}

func TestAConfigThatIsHeldBackIsStale(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	const host = "/config/shop/host"
	publish(t, rig.Direct, host, "first")
	cfg := watchSpring(t, rig.Client)
	rig.Proxy.Delay(50 * time.Millisecond)
	for !cfg.Status().Stale {
		_, err := rig.Direct.Set(ctx, host, []byte("busy"), client.AnyVersion)
		require.NoError(t, err)
	}
	publish(t, rig.Direct, host, "last")
	await(t, cfg, server{Host: "last"})
	for status := range cfg.ObserveStatus(ctx) {
		if !status.Stale {
			return
		}
	}
	t.Fatal("it stays stale")
}

func TestOptionsThatCannotApply(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	_, err := configwatch.WatchSpring[server](ctx, c, "/config", "shop", configwatch.WithOverlay(own))
	require.ErrorIs(t, err, client.ErrBadArguments)
	_, err = configwatch.WatchSpring[server](ctx, c, "/config", "")
	require.ErrorIs(t, err, client.ErrBadArguments)
	_, err = configwatch.WatchSpring[server](ctx, c, "/config", "../shop")
	require.ErrorIs(t, err, client.ErrInvalidPath)
	_, err = configwatch.Watch[server](ctx, c, common, configwatch.YAML, configwatch.WithSpringMode(configwatch.SpringImport))
	require.ErrorIs(t, err, client.ErrBadArguments)
	_, err = configwatch.Watch[server](ctx, c, common, configwatch.Gzip(nil))
	require.ErrorIs(t, err, client.ErrBadArguments)
}

func TestEnvironmentIsStrongestAndIsNotCached(t *testing.T) {
	t.Setenv("DOCENT_SHOP_PORT", "2")
	t.Setenv("DOCENT_SHOPHOST", "x")
	c, cached := zktest.Connect(t, zktest.Chroot(t)), configwatch.WithCacheFile(filepath.Join(t.TempDir(), "cache"))
	publish(t, c, common, "port: 1")
	publish(t, c, "/config/shop/port", "1")
	assert.Equal(t, server{Port: 2}, watchSpring(t, c, configwatch.WithEnv("DOCENT_SHOP")).Get())
	cfg := watch(t, c, configwatch.WithEnv("DOCENT_SHOP_"), cached)
	assert.Equal(t, server{Port: 2}, cfg.Get())
	cfg.Close()
	publish(t, c, common, "port: [")
	assert.Equal(t, server{Port: 1}, watch(t, c, cached).Get())
}
