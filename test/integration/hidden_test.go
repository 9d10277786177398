//go:build peers

package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/zktest"
)

// A server sends no event about a node that the client may not read, and drops the watch.
func TestWatchersAndWaitersConvergeAfterAnACLHidAChange(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithSessionTimeout(10*time.Minute))
	unreadable := client.WorldACL(client.PermAll &^ client.PermRead)
	setACL := func(path string, acl client.ACL) {
		_, err := rig.Direct.SetACL(ctx, path, []client.ACL{acl}, client.AnyVersion)
		require.NoError(t, err)
	}
	hidden := func(path string, change func()) {
		setACL(path, unreadable)
		change()
		setACL(path, client.WorldACL(client.PermAll))
	}

	type settings struct{ Round int }
	require.NoError(t, configwatch.Publish(ctx, rig.Direct, "/config", []byte("round: 1")))
	config, err := configwatch.Watch[settings](ctx, rig.Client, "/config", configwatch.YAML)
	require.NoError(t, err)
	defer config.Close()

	const quietNodes = 300
	for i := range quietNodes {
		testkit.Create(t, rig.Direct, fmt.Sprint("/quiet/", i))
	}
	testkit.Create(t, rig.Direct, "/listed")
	for _, path := range []string{"/small/written", "/small/deleted", "/quiet/0/deleted"} {
		testkit.Create(t, rig.Direct, path)
	}
	load := func(c *client.Client, scope recipes.Scope, paths ...string) *recipes.Mirror {
		mirror, err := recipes.NewMirror(c, scope, paths...)
		require.NoError(t, err)
		t.Cleanup(func() { _ = mirror.Close() })
		require.NoError(t, mirror.Wait(ctx))
		return mirror
	}
	old := zktest.Connect(t, rig.Proxy.ConnectString(), testkit.OldServer)
	var large, small []*recipes.Mirror
	for _, c := range []*client.Client{rig.Client, old} {
		large = append(large, load(c, recipes.ScopeTree, "/quiet", "/listed", "/private"))
		small = append(small, load(c, recipes.ScopeChildren, "/small"))
	}
	_, _, underTreeWatch, err := rig.Client.GetW(ctx, "/small")
	require.NoError(t, err)

	hold, err := lock.New(rig.Direct, "/lock").Acquire(ctx)
	require.NoError(t, err)
	ticket := "/lock/" + testkit.AwaitChildren(t, rig.Direct, "/lock", 1)[0]
	gate := barrier.New(rig.Direct, "/barrier")
	require.NoError(t, gate.Set(ctx))
	waiter := testkit.Go(func() (any, error) {
		return nil, lock.New(rig.Client, "/lock").Do(ctx, func(context.Context) error { return nil })
	})
	passer := testkit.Go(func() (any, error) { return nil, barrier.New(rig.Client, "/barrier").Wait(ctx) })
	testkit.Eventually(t, func(collect *assert.CollectT) {
		assert.Equal(collect, 2, testkit.Count(rig.Proxy, func(r zktest.Request) bool {
			return r.Watch && (strings.HasSuffix(r.Path, ticket) || strings.HasSuffix(r.Path, "/barrier"))
		}))
	})
	require.NoError(t, rig.Client.Sync(ctx, "/"))
	rig.Proxy.Reset()

	for _, path := range []string{"/config", "/small", "/small/written"} {
		hidden(path, func() {
			_, err := rig.Direct.Set(ctx, path, []byte("round: 2"), client.AnyVersion)
			require.NoError(t, err)
		})
	}
	for _, path := range []string{"/small/deleted", "/quiet/0/deleted", "/quiet/1"} {
		setACL(path, unreadable)
		require.NoError(t, rig.Direct.Delete(ctx, path, client.AnyVersion))
	}
	testkit.Create(t, rig.Direct, "/quiet/unreadable", client.WithNodeACL(unreadable))
	hidden("/listed", func() { testkit.Create(t, rig.Direct, "/listed/new") })
	testkit.Create(t, rig.Direct, "/private", client.WithNodeACL(unreadable))
	setACL("/private", client.WorldACL(client.PermAll))
	setACL(ticket, unreadable)
	_ = hold.Release() // it is lost if it has tried to read its node
	setACL("/barrier", unreadable)
	require.NoError(t, rig.Direct.Delete(ctx, "/barrier", client.AnyVersion))

	waiter.Value(t)
	passer.Value(t)
	testkit.Eventually(t, func(collect *assert.CollectT) {
		assert.Equal(collect, 2, config.Get().Round)
		assert.True(collect, underTreeWatch.Fired())
		for _, mirror := range large {
			for path, want := range map[string]bool{"/listed/new": true, "/private": true, "/quiet/unreadable": true, "/quiet/0/deleted": false, "/quiet/1": false} {
				_, found := mirror.Get(path)
				assert.Equal(collect, want, found, path)
			}
		}
		for _, mirror := range small {
			var nodes []string
			for _, entry := range mirror.Entries() {
				nodes = append(nodes, entry.Path+" "+string(entry.Data))
			}
			assert.Equal(collect, []string{"/small round: 2", "/small/written round: 2"}, nodes)
		}
	})
	assert.Less(t, len(rig.Proxy.Requests()), quietNodes/4, "nodes that have not changed cost no request of their own")

	rig.Proxy.Reset()
	testkit.Create(t, rig.Direct, "/small/after")
	require.NoError(t, rig.Client.Sync(ctx, "/"))
	require.NoError(t, old.Sync(ctx, "/"))
	assert.Equal(t, 2, rig.Proxy.Notifications(), "the audit has left the tree watch alone")
}
