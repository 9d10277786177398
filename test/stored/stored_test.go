package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestStoredDataIsReadBackWhole(t *testing.T) {
	versions, err := os.ReadDir("testdata")
	require.NoError(t, err)
	require.NotEmpty(t, versions)
	for _, version := range versions {
		t.Run(version.Name(), func(t *testing.T) {
			dir := filepath.Join("testdata", version.Name())
			connect := zktest.Chroot(t)
			restore(t, zktest.Connect(t, connect), filepath.Join(dir, treeFile))

			c := zktest.Connect(t, connect)
			testkit.AwaitReaping(t, c) // Data in a container must outlast this.
			t.Run("counters", func(t *testing.T) { readCounters(t, c) })
			for name := range queues {
				t.Run("queue "+name, func(t *testing.T) { readQueue(t, c, name) })
			}
			t.Run("documents", func(t *testing.T) { readDocuments(t, c) })
			t.Run("cache file", func(t *testing.T) { readCacheFile(t, dir) })
			t.Run("registration", func(t *testing.T) { readRegistration(t, c) })
			t.Run("group", func(t *testing.T) { readGroup(t, c) })
			t.Run("keyed locks", func(t *testing.T) { readKeyedLocks(t, c) })
			if version.Name() != "2d29819" { // That version had neither.
				t.Run("schedule", func(t *testing.T) { readSchedule(t, c) })
				t.Run("shards", func(t *testing.T) { readShards(t, c) })
			}
		})
	}
}

// restore builds the tree of a fixture. The client owns its ephemeral nodes.
func restore(t *testing.T, c *client.Client, file string) {
	ctx := testkit.Context(t)
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	var nodes []node
	require.NoError(t, json.Unmarshal(text, &nodes))

	for i, n := range nodes {
		mode := client.Persistent
		if n.Ephemeral {
			mode = client.Ephemeral
		} else if n.Container {
			mode = client.Container
		}
		_, err := c.Create(ctx, n.Path, n.Data, client.WithMode(mode))
		require.NoError(t, err)
		for version := range n.Version {
			_, err := c.Set(ctx, n.Path, n.Data, version)
			require.NoError(t, err)
		}
		nodes[i].Container = false // which dump cannot see
	}
	// Each child that has come and gone has added two to the child version. These come
	// last, since the server deletes a container that has had a child and has none.
	for _, n := range nodes {
		for range (int(n.ChildVersion) - n.Children) / 2 {
			gone, err := c.Create(ctx, path.Join(n.Path, "gone"), nil)
			require.NoError(t, err)
			require.NoError(t, c.Delete(ctx, gone, client.AnyVersion))
		}
	}
	restored, err := dump(ctx, c, "/")
	require.NoError(t, err)
	require.Equal(t, nodes, restored)
}

func readCounters(t *testing.T, c *client.Client) {
	ctx := testkit.Context(t)
	for want, stored := range map[int64]*counter.Counter{
		-1 << 40: counter.New(c, "/counters/wide"),
		-1 << 20: counter.New(c, "/counters/narrow", counter.WithInt32()),
		42:       counter.New(c, "/parent"),
	} {
		value, err := stored.Get(ctx)
		require.NoError(t, err)
		assert.Equal(t, want, value)
		value, err = stored.Add(ctx, 1)
		require.NoError(t, err)
		assert.Equal(t, want+1, value)
	}
	id, err := counter.NewIDs(c, "/counters/ids", 100).Next(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 101, id)
}

func readQueue(t *testing.T, c *client.Client, name string) {
	ctx, q := testkit.Context(t), queue.New(c, "/queues/"+name, queues[name]...)
	take := func(data string, attempts int) {
		t.Helper()
		item, err := q.TryTake(ctx)
		require.NoError(t, err)
		assert.Equal(t, data, string(item.Data))
		assert.Equal(t, attempts, item.Attempts, "attempts of %q", data)
		require.NoError(t, item.Ack(ctx))
	}
	take("first", 3)
	take("second", 2)
	take(binary, 1)
	_, err := q.TryTake(ctx)
	require.ErrorIs(t, err, queue.ErrEmpty)

	notDue := 0
	if strings.HasSuffix(name, "delays") {
		notDue = 1
	}
	left, err := q.Len(ctx)
	require.NoError(t, err)
	assert.Equal(t, notDue, left)

	require.NoError(t, q.Put(ctx, []byte("new")))
	take("new", 1)
}

func readDocuments(t *testing.T, c *client.Client) {
	stored, err := configwatch.Read(testkit.Context(t), c, "/config/app.yml")
	require.NoError(t, err)
	assert.Equal(t, configwatch.Document{Path: "/config/app.yml", Data: []byte(document), Version: 1}, stored)
	readSettings(t, c)
}

func readCacheFile(t *testing.T, dir string) {
	copied := t.TempDir() // Watch may write to its cache file.
	require.NoError(t, os.CopyFS(copied, os.DirFS(dir)))
	noDocuments := zktest.Connect(t, zktest.Chroot(t))
	status := readSettings(t, noDocuments, configwatch.WithCacheFile(filepath.Join(copied, cacheFile)))
	assert.True(t, status.FromCache)
}

func readSettings(t *testing.T, c *client.Client, opts ...configwatch.Option) configwatch.Status {
	config, err := watchSettings(testkit.Context(t), c, opts...)
	require.NoError(t, err)
	defer config.Close()
	assert.Equal(t, settings{Name: "größe", Workers: 16, Hosts: []string{"a", "b"}}, config.Get())
	assert.Equal(t, map[string]int32{"/config/app.yml": 1, "/config/overlay.yml": 0}, config.Status().Versions)
	return config.Status()
}

func readRegistration(t *testing.T, c *client.Client) {
	instances, err := naming.New(c, "/services").Lookup(testkit.Context(t), instance.Name)
	require.NoError(t, err)
	require.Len(t, instances, 1)
	found := instances[0]
	assert.JSONEq(t, `{"@class": "java.util.LinkedHashMap", "zone": "größe"}`, string(found.Payload))
	found.Payload, found.Registered = nil, found.Registered.UTC()
	assert.Equal(t, instance, found)
}

func readGroup(t *testing.T, c *client.Client) {
	members, err := naming.NewGroup(c, "/group").Members(testkit.Context(t))
	require.NoError(t, err)
	assert.Equal(t, []naming.Member{{ID: "member", Payload: []byte(binary)}}, members)
}

// If a key led to another path today, old and new programs would both hold its lock.
func readKeyedLocks(t *testing.T, c *client.Client) {
	ctx := testkit.Context(t)
	for i, key := range keys {
		mutex := lock.NewKeyed(c, "/keyed", key)
		contenders, err := mutex.Contenders(ctx)
		require.NoError(t, err)
		require.Len(t, contenders, 1, "key %q", key)
		assert.Equal(t, fmt.Sprint("key ", i), contenders[0].Label)
		_, err = mutex.TryAcquire(ctx)
		assert.ErrorIs(t, err, lock.ErrHeld, "key %q", key)
	}
}
