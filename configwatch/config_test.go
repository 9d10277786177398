package configwatch_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

const common, own = "/config/common.yml", "/config/A.yml"

type server struct {
	Host string
	Port int
	Tags map[string]string
}

func publish(t testing.TB, c *client.Client, path, text string) {
	t.Helper()
	require.NoError(t, configwatch.Publish(t.Context(), c, path, []byte(text)))
}

func watch(t testing.TB, c *client.Client, opts ...configwatch.Option) *configwatch.Config[server] {
	t.Helper()
	cfg, err := configwatch.Watch[server](testkit.Context(t), c, common, configwatch.YAML, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = cfg.Close() })
	return cfg
}

func await(t *testing.T, cfg *configwatch.Config[server], want server) {
	t.Helper()
	testkit.Eventually(t, func(c *assert.CollectT) {
		status := cfg.Status()
		assert.Equal(c, want, cfg.Get())
		assert.NoError(c, status.Err)
		assert.False(c, status.Stale || status.FromCache)
	})
}

func TestOverlayComesAndGoes(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	publish(t, rig.Direct, common, "port: 1")
	cfg := watch(t, rig.Client, configwatch.WithOverlay(own), configwatch.WithDefaults(server{Host: "h"}))
	values := cfg.Observe(ctx)
	assert.Equal(t, server{Host: "h", Port: 1}, testkit.Receive(t, values))

	publish(t, rig.Direct, common, "port: 1") // which observers do not hear of
	publish(t, rig.Direct, own, "port: 2")
	assert.Equal(t, server{Host: "h", Port: 2}, testkit.Receive(t, values))
	testkit.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, map[string]int32{common: 1, own: 0}, cfg.Status().Versions) })
	require.NoError(t, rig.Direct.Delete(ctx, own, 0))
	assert.Equal(t, 1, testkit.Receive(t, values).Port)
	assert.Zero(t, testkit.Count(rig.Proxy, zktest.AnyWrite))

	cfg.Close()
	_, open := <-values
	assert.False(t, open)
	assert.True(t, cfg.Status().Stale)
	assert.Equal(t, 1, cfg.Get().Port)
}

func TestBadUpdateKeepsTheLastGoodValue(t *testing.T) {
	t.Parallel()
	var log testkit.Log
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t), log.Option(slog.LevelDebug))
	good := server{Host: "hunter2", Port: 1}
	publish(t, c, common, "host: hunter2\nport: 1")
	cfg := watch(t, c, configwatch.WithStrict(), configwatch.WithValidation(func(s server) error {
		if s.Port == 13 {
			panic(s.Host)
		}
		if s.Port < 0 {
			return errors.New("the port is negative")
		}
		return nil
	}))
	for want, op := range map[string]client.Op{
		"empty":                client.SetOp(common, nil, client.AnyVersion),
		"does not exist":       client.DeleteOp(common, client.AnyVersion),
		"line 2":               client.SetOp(common, []byte("host: new\nport: hunter2"), client.AnyVersion),
		"unknown":              client.SetOp(common, []byte("prot: 2"), client.AnyVersion),
		"the port is negative": client.SetOp(common, []byte("port: -1"), client.AnyVersion),
		"panicked":             client.SetOp(common, []byte("host: hunter2\nport: 13"), client.AnyVersion),
	} {
		_, err := c.Multi(ctx, op)
		require.NoError(t, err)
		testkit.Eventually(t, func(c *assert.CollectT) { assert.ErrorContains(c, cfg.Status().Err, want) })
		assert.Equal(t, good, cfg.Get())
		testkit.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, log.String(), want) })
		publish(t, c, common, "host: hunter2\nport: 1")
		await(t, cfg, good)
	}
	assert.NotContains(t, log.String(), "hunter2")
}

func TestFollowsThroughOutageAndExpiry(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	publish(t, rig.Direct, common, "port: 1")
	cfg := watch(t, rig.Client)

	rig.Proxy.Refuse()
	testkit.Eventually(t, func(c *assert.CollectT) { assert.True(c, cfg.Status().Stale) })
	require.NoError(t, rig.Proxy.ExpireSessions(ctx))
	require.NoError(t, rig.Direct.Delete(ctx, common, 0))
	publish(t, rig.Direct, common, "port: 2") // at the same version
	assert.Equal(t, 1, cfg.Get().Port)
	rig.Proxy.Heal()
	await(t, cfg, server{Port: 2})

	dropped := rig.Proxy.DropReply(zktest.Is(zktest.OpGet))
	publish(t, rig.Direct, common, "port: 3")
	testkit.Receive(t, dropped)
	await(t, cfg, server{Port: 3})
}

func TestFirstConfigurationMustBeGood(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	try := func(ctx context.Context, format configwatch.Format, opts ...configwatch.Option) error {
		cfg, err := configwatch.Watch[server](ctx, c, common, format, opts...)
		if err == nil {
			cfg.Close()
		}
		return err
	}
	require.ErrorIs(t, try(ctx, configwatch.YAML), configwatch.ErrMissing)
	waiter := testkit.Go(func() (any, error) { return nil, try(ctx, configwatch.YAML, configwatch.WithWaiting()) })
	publish(t, c, common, "port: x")
	require.ErrorIs(t, try(ctx, configwatch.YAML), configwatch.ErrInvalid)
	require.ErrorIs(t, try(testkit.Timeout(t, 50*time.Millisecond), configwatch.YAML, configwatch.WithWaiting()), context.DeadlineExceeded)
	require.False(t, waiter.Returned())
	publish(t, c, common, "port: 1")
	require.NoError(t, waiter.Err(t))

	require.NoError(t, try(ctx, yaml.Unmarshal))
	require.ErrorContains(t, try(ctx, func([]byte, any) error { panic("no") }), "panicked")
	require.ErrorIs(t, try(ctx, nil), client.ErrBadArguments)
	require.ErrorIs(t, try(ctx, yaml.Unmarshal, configwatch.WithStrict()), client.ErrBadArguments)
	require.ErrorIs(t, try(ctx, configwatch.YAML, configwatch.WithDefaults(1)), client.ErrBadArguments)
	require.ErrorIs(t, try(ctx, configwatch.YAML, configwatch.WithValidation(func(*server) error { return nil })), client.ErrBadArguments)

	_, err := c.Create(ctx, own, []byte("port: 2"), client.WithNodeACL(client.WorldACL(client.PermAdmin)))
	require.NoError(t, err)
	require.ErrorIs(t, try(ctx, configwatch.YAML, configwatch.WithOverlay(own)), client.ErrNoAuth)
}

func TestBootsFromTheCacheFile(t *testing.T) {
	t.Parallel()
	rig, file := testkit.NewRig(t), filepath.Join(t.TempDir(), "cache", "config")
	cached := configwatch.WithCacheFile(file)
	publish(t, rig.Direct, common, "port: 1")
	watch(t, rig.Direct, cached).Close()
	info, err := os.Stat(file)
	require.NoError(t, err)
	mode := os.FileMode(0o600)
	if runtime.GOOS == "windows" {
		mode = 0o666 // There a mode says only whether the file can be written.
	}
	assert.Equal(t, mode, info.Mode())

	publish(t, rig.Direct, common, "port: bad")
	cfg := watch(t, rig.Direct, cached)
	assert.Equal(t, 1, cfg.Get().Port)
	testkit.Eventually(t, func(c *assert.CollectT) { assert.ErrorIs(c, cfg.Status().Err, configwatch.ErrInvalid) })
	cfg.Close()

	publish(t, rig.Direct, common, "port: 2")
	rig.Proxy.Refuse()
	offline, err := client.New(rig.Proxy.ConnectString(), client.WithLogger(nil))
	require.NoError(t, err)
	defer offline.Close()
	cfg = watch(t, offline, cached)
	assert.Equal(t, 1, cfg.Get().Port)
	assert.Equal(t, configwatch.Status{Versions: map[string]int32{common: 0}, Stale: true, FromCache: true}, cfg.Status())

	_, err = configwatch.Watch[server](testkit.Timeout(t, 20*time.Millisecond), offline, own, configwatch.YAML, cached)
	require.ErrorContains(t, err, "was written for the paths")
	require.NoError(t, os.WriteFile(file, []byte("{"), 0o600))
	_, err = configwatch.Watch[server](testkit.Timeout(t, 20*time.Millisecond), offline, common, configwatch.YAML, cached)
	require.ErrorContains(t, err, "damaged")

	rig.Proxy.Heal()
	await(t, cfg, server{Port: 2})
	files, err := os.ReadDir(filepath.Dir(file))
	require.NoError(t, err)
	assert.Len(t, files, 1)
	require.Error(t, watch(t, rig.Direct, configwatch.WithCacheFile(filepath.Join(file, "below"))).Status().CacheErr)
}

func TestGetDoesNotAllocate(t *testing.T) { // alone, as it counts every goroutine's allocations
	c := zktest.Connect(t, zktest.Chroot(t))
	publish(t, c, common, "port: 1\ntags: {a: b}")
	cfg, sum := watch(t, c), 0
	assert.Zero(t, testing.AllocsPerRun(1000, func() { sum += cfg.Get().Port }))
	assert.Equal(t, 1001, sum)
}

func TestPublish(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	try := func(text string, opts ...configwatch.PublishOption) error {
		return configwatch.Publish(ctx, rig.Client, common, []byte(text), opts...)
	}
	require.ErrorIs(t, try(" \n"), configwatch.ErrEmpty)
	require.ErrorContains(t, try("a: 1\nb: [", configwatch.WithCheck(configwatch.YAML)), "line 2")
	require.ErrorIs(t, try("a: 1", configwatch.WithVersion(-1)), client.ErrBadArguments)
	assert.Empty(t, rig.Proxy.Requests())
	require.ErrorIs(t, try("a: 1", configwatch.WithVersion(0)), configwatch.ErrMissing)

	require.NoError(t, try("a: 1", configwatch.WithCreateOnly()))
	require.ErrorIs(t, try("a: 2", configwatch.WithCreateOnly()), configwatch.ErrExists)
	require.NoError(t, try("a: 2", configwatch.WithVersion(0)), "the first write had the data")
	require.ErrorIs(t, try("a: 3", configwatch.WithVersion(0)), configwatch.ErrBadVersion)

	rig.Proxy.DropReply(zktest.Is(zktest.OpSet))
	require.NoError(t, try("a: 3"))
	rig.Proxy.DropRequest(zktest.Is(zktest.OpSet))
	require.ErrorIs(t, try("a: 4"), client.ErrOutcomeUnknown)
	doc, err := configwatch.Read(ctx, rig.Client, common)
	require.NoError(t, err)
	assert.Equal(t, configwatch.Document{Path: common, Data: []byte("a: 3"), Version: 2}, doc)
}

func TestDocumentOnARecipesParentIsNotReaped(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	hold, err := lock.New(c, common+"/lock").Acquire(ctx)
	require.NoError(t, err)
	publish(t, c, common, "port: 1")
	publish(t, c, common, "port: 2")
	require.NoError(t, hold.Release())

	testkit.AwaitReaping(t, c)
	testkit.AwaitReaping(t, c) // the lock's own container went first
	assert.Equal(t, 2, watch(t, c).Get().Port)
	testkit.AwaitChildren(t, c, common, 1)
}

func TestPublishNeedsNoReadOfADocumentThatItWroteLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const roundTrip = 10 * time.Millisecond
		rig := testkit.NewMemoryRig(t)
		rig.Proxy.Delay(roundTrip / 2)
		trips := func(text string) int {
			start := time.Now()
			require.NoError(t, configwatch.Publish(t.Context(), rig.Client, "/doc", []byte(text)))
			taken := time.Since(start)
			stored, err := configwatch.Read(t.Context(), rig.Direct, "/doc")
			require.NoError(t, err)
			require.Equal(t, text, string(stored.Data))
			return int(taken / roundTrip)
		}
		assert.Equal(t, []int{2, 2, 1, 1}, []int{trips("a"), trips("b"), trips("c"), trips("d")})
		require.NoError(t, configwatch.Publish(t.Context(), rig.Direct, "/doc", []byte("theirs")))
		assert.Equal(t, []int{2, 1}, []int{trips("e"), trips("f")})

		// A parent that has taken the document's place is still kept.
		require.NoError(t, rig.Direct.Delete(t.Context(), "/doc", client.AnyVersion))
		_, err := rig.Direct.Create(t.Context(), "/doc/child", nil, client.WithContainerParents())
		require.NoError(t, err)
		assert.Equal(t, 2, trips("g"))
		testkit.AwaitChildren(t, rig.Direct, "/doc", 2)
	})
}

func TestPublishRefusesAParentThatItCannotKeep(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	testkit.Create(t, c, common+"/child")
	_, err := c.SetACL(ctx, common, []client.ACL{client.WorldACL(client.PermAll &^ client.PermCreate)}, client.AnyVersion)
	require.NoError(t, err)
	err = configwatch.Publish(ctx, c, common, []byte("port: 1"))
	require.ErrorIs(t, err, client.ErrNoAuth)
	require.ErrorContains(t, err, "may be reaped")
}
