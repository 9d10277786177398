//go:build peers

package integration

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

// writeLargest applies the largest write that the client accepts, to within a hundredth of tooMany.
func writeLargest(t *testing.T, tooMany int, write func(n int) error) (largest int) {
	t.Helper()
	require.ErrorIs(t, write(tooMany), client.ErrTooLarge)
	step := tooMany / 100
	for largest = tooMany - step; ; largest -= step { // a refusal sends nothing, so this writes once
		err := write(largest)
		if err == nil {
			return largest
		}
		require.ErrorIs(t, err, client.ErrTooLarge)
	}
}

// A server accepts a transaction that is too large, and then cannot read its own log.
func TestServerRestartsAfterTheLargestWriteOfEachKind(t *testing.T) { // alone, as it would starve the tests of leases
	ensemble := zktest.NewEnsemble(t, 1, zktest.WithTLS())
	ctx := testkit.Context(t)
	connect := func(users ...string) *client.Client {
		opts := []client.Option{client.WithTLS(ensemble.TLSConfig()), client.WithACL(client.CreatorACL(client.PermAll))}
		for _, user := range users {
			opts = append(opts, client.WithDigestAuth(user, "secret"))
		}
		return zktest.Connect(t, ensemble.ConnectString(), opts...)
	}
	c, verbose := connect("billing"), connect("billing", strings.Repeat("a", 3000), strings.Repeat("b", 3000))
	testkit.Create(t, c, "/node")
	creators := func(n int) (acl []client.ACL) {
		for i := range n { // the server drops entries that are alike, but ignores these IDs
			acl = append(acl, client.ACL{Perms: client.PermAll, Scheme: "auth", ID: fmt.Sprint(i)})
		}
		return acl
	}
	put := func(c *client.Client, dir string, item []byte) func(int) error {
		return func(n int) error { return queue.New(c, dir).Put(ctx, slices.Repeat([][]byte{item}, n)...) }
	}

	items := map[string]int{
		"/small":   writeLargest(t, 15_500, put(c, "/small", []byte("8 bytes."))),
		"/empty":   writeLargest(t, 22_200, put(c, "/empty", nil)),
		"/verbose": writeLargest(t, 1000, put(verbose, "/verbose", nil)),
	}
	assert.Greater(t, items["/small"], 3000, "the bound leaves room for large batches")
	writeLargest(t, 1000, func(n int) error {
		_, err := verbose.Create(ctx, "/created", make([]byte, 1_000_000), client.WithNodeACL(creators(n)...))
		return err
	})
	writeLargest(t, 1000, func(n int) error {
		_, err := verbose.SetACL(ctx, "/node", creators(n), client.AnyVersion)
		return err
	})
	size := writeLargest(t, 1<<20, func(n int) error {
		_, err := c.Set(ctx, "/node", bytes.Repeat([]byte("x"), n), client.AnyVersion)
		return err
	})
	owner := connect("billing")
	fillSession(ctx, t, owner)
	require.NoError(t, owner.Close())

	require.NoError(t, ensemble.Servers()[0].Restart(ctx))
	for dir, n := range items {
		length, err := queue.New(c, dir).Len(ctx)
		require.NoError(t, err)
		assert.Equal(t, n, length, dir)
	}
	data, _, err := c.Get(ctx, "/node")
	require.NoError(t, err)
	assert.Len(t, data, size)
	testkit.AwaitChildren(t, c, "/owned", 0)
}

// Up to 3.5.6 a server reads back only 1,024 bytes more than a request can have. Later
// ones do the same with this setting.
func TestOldServerRestartsAfterTheLargestWrites(t *testing.T) { // alone, as it would starve the tests of leases
	ctx := testkit.Context(t)
	ensemble := zktest.NewEnsemble(t, 1, zktest.WithJavaProperty("zookeeper.jute.maxbuffer.extrasize", "1024"))
	plain := zktest.Connect(t, ensemble.ConnectString(), testkit.OldServer)
	secured := zktest.Connect(t, ensemble.ConnectString(), testkit.OldServer,
		client.WithDigestAuth("billing", "secret"), client.WithACL(client.CreatorACL(client.PermAll)))
	type load struct {
		client        *client.Client
		size, tooMany int
	}
	queues := make(map[*queue.Queue]int)
	for dir, load := range map[string]load{
		"/a": {plain, 150, 5200}, "/b": {plain, 8, 16_000}, "/c": {plain, 2000, 520}, "/d": {secured, 150, 5200},
	} {
		q := queue.New(load.client, dir)
		queues[q] = writeLargest(t, load.tooMany, func(n int) error {
			return q.Put(ctx, slices.Repeat([][]byte{make([]byte, load.size)}, n)...)
		})
	}

	require.NoError(t, ensemble.Servers()[0].Restart(ctx))
	for q, n := range queues {
		length, err := q.Len(ctx)
		require.NoError(t, err)
		assert.Equal(t, n, length)
	}
}
