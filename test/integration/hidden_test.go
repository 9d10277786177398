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
	"github.com/zkdocent/docent/internal/testkit"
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
	mirror, err := recipes.NewMirror(rig.Client, recipes.ScopeChildren, "/quiet", "/listed", "/private")
	require.NoError(t, err)
	defer mirror.Close()
	require.NoError(t, mirror.Wait(ctx))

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

	hidden("/config", func() {
		_, err := rig.Direct.Set(ctx, "/config", []byte("round: 2"), client.AnyVersion)
		require.NoError(t, err)
	})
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
		for _, path := range []string{"/listed/new", "/private"} {
			_, found := mirror.Get(path)
			assert.True(collect, found, path)
		}
	})
	assert.Less(t, len(rig.Proxy.Requests()), quietNodes/10, "nodes that have not changed cost no request of their own")
}
