package configwatch_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func namesIn(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestTemporaryFilesOfKilledWritersGo(t *testing.T) {
	t.Parallel()
	c, dir := zktest.Connect(t, zktest.Chroot(t)), t.TempDir()
	for range 3 {
		left, err := os.CreateTemp(dir, ".app[1]-*")
		require.NoError(t, err)
		require.NoError(t, left.Close())
	}
	others := []string{".app[1]-", ".app[1]-2-12345", ".app[1]-old", "12345", "app[1]-12345"}
	for _, name := range others {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	publish(t, c, common, "port: 1")
	require.NoError(t, watch(t, c, configwatch.WithCacheFile(filepath.Join(dir, "app[1]"))).Status().CacheErr)
	assert.ElementsMatch(t, append(others, "app[1]"), namesIn(t, dir))
}

func TestWritersShareACacheFile(t *testing.T) {
	t.Parallel()
	c, dir := zktest.Connect(t, zktest.Chroot(t)), t.TempDir()
	cached := configwatch.WithCacheFile(filepath.Join(dir, "app"))
	publish(t, c, common, "port: 0")
	writers := []*configwatch.Config[server]{watch(t, c, cached), watch(t, c, cached), watch(t, c, cached)}
	const rounds = 20
	for round := int32(1); round <= rounds; round++ {
		publish(t, c, common, fmt.Sprint("port: ", round))
		for _, cfg := range writers {
			testkit.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, round, cfg.Status().Versions[common]) })
			require.NoError(t, cfg.Status().CacheErr)
		}
	}
	assert.Equal(t, []string{"app"}, namesIn(t, dir))
	publish(t, c, common, "port: bad")
	assert.Equal(t, rounds, watch(t, c, cached).Get().Port)
}
