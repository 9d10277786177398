package configwatch_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

func appendX(old []byte) ([]byte, error) { return append(old, 'x'), nil }

func stored(t *testing.T, c *client.Client) string {
	doc, err := configwatch.Read(testkit.Context(t), c, common)
	require.NoError(t, err)
	return string(doc.Data)
}

func TestUpdate(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	refusal := fmt.Errorf("mine: %w", client.ErrBadVersion)
	require.Equal(t, refusal, configwatch.Update(ctx, c, common, func(old []byte) ([]byte, error) {
		assert.Nil(t, old)
		return []byte("x"), refusal
	}))
	require.ErrorIs(t, configwatch.Update(ctx, c, common, func([]byte) ([]byte, error) { return nil, nil }), configwatch.ErrEmpty)
	exists, _, err := c.Exists(ctx, "/config")
	require.NoError(t, err)
	assert.False(t, exists)

	require.NoError(t, configwatch.Update(ctx, c, common, appendX))
	require.NoError(t, configwatch.Update(ctx, c, common, appendX))
	assert.Equal(t, "xx", stored(t, c))
	require.NoError(t, c.Delete(ctx, common, 1), "no receipt is left")
	require.NoError(t, c.Delete(ctx, "/config", 0))
}

func TestUpdateSeesWhatOthersDoMeanwhile(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	remove := func() { require.NoError(t, c.DeleteTree(ctx, common)) }
	meanwhile := []func(){
		func() { publish(t, c, common, "created") },
		func() { remove(); publish(t, c, common, "at the same version") },
		func() { publish(t, c, common, "written") },
		remove,
		func() {},
	}
	var seen []string
	require.NoError(t, configwatch.Update(ctx, c, common, func(old []byte) ([]byte, error) {
		meanwhile[len(seen)]()
		seen = append(seen, string(old))
		return appendX(old)
	}))
	assert.Equal(t, []string{"", "created", "at the same version", "written", ""}, seen)
	assert.Equal(t, "x", stored(t, c))
}

func TestUpdateAppliesOnceWhateverIsLost(t *testing.T) {
	t.Parallel()
	for name, drop := range map[string]func(*zktest.Proxy, func(zktest.Request) bool) <-chan struct{}{
		"request": func(p *zktest.Proxy, match func(zktest.Request) bool) <-chan struct{} { return p.DropRequest(match) },
		"reply":   func(p *zktest.Proxy, match func(zktest.Request) bool) <-chan struct{} { return p.DropReply(match) },
	} {
		for _, op := range []zktest.Op{zktest.OpGet, zktest.OpCreate, zktest.OpMulti, zktest.OpDelete} {
			t.Run(fmt.Sprint(name, " of ", op), func(t *testing.T) {
				t.Parallel()
				ctx, rig := testkit.Context(t), testkit.NewRig(t)
				for _, want := range []string{"x", "xx"} { // a create, and then a write
					dropped := drop(rig.Proxy, zktest.Is(op))
					require.NoError(t, configwatch.Update(ctx, rig.Client, common, appendX))
					testkit.Receive(t, dropped)
					assert.Equal(t, want, stored(t, rig.Direct))
				}
			})
		}
	}
}

// After a lost request, the node has the version and the bytes that this Update would have left.
func TestUpdateIsNotFooledByAnEqualWrite(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	publish(t, rig.Direct, common, "x")
	dropped, calls := rig.Proxy.DropRequest(zktest.Is(zktest.OpMulti)), 0
	require.NoError(t, configwatch.Update(ctx, rig.Client, common, func(old []byte) ([]byte, error) {
		calls++
		if calls == 1 {
			publish(t, rig.Direct, common, "xx")
		}
		return appendX(old)
	}))
	testkit.Receive(t, dropped)
	assert.Equal(t, "xxx", stored(t, rig.Direct))
}

func TestConcurrentUpdatesAllApply(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	var group errgroup.Group
	for i := range 20 {
		group.Go(func() error {
			return configwatch.Update(ctx, []*client.Client{rig.Client, rig.Direct}[i%2], common, appendX)
		})
	}
	require.NoError(t, group.Wait())
	assert.Len(t, stored(t, rig.Direct), 20)
}

func TestUpdateKeepsARecipesParent(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	hold, err := lock.New(c, common+"/lock").Acquire(ctx)
	require.NoError(t, err)
	require.NoError(t, configwatch.Update(ctx, c, common, func(old []byte) ([]byte, error) {
		assert.NotNil(t, old)
		return appendX(old)
	}))
	require.NoError(t, hold.Release())
	testkit.AwaitReaping(t, c)
	testkit.AwaitReaping(t, c)
	assert.Equal(t, "x", stored(t, c))
}

func TestUpdateThatGivesUpAfterAConflictLeavesNoReceipt(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	publish(t, c, common, "first")
	require.ErrorIs(t, configwatch.Update(ctx, c, common, func(old []byte) ([]byte, error) {
		if string(old) != "first" {
			return nil, assert.AnError
		}
		publish(t, c, common, "second")
		return appendX(old)
	}), assert.AnError)
	require.NoError(t, c.Delete(ctx, common, 1))
}
