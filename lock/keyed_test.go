package lock_test

import (
	"math/rand/v2"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

// Processes of different versions must agree on these paths.
func TestKeyPaths(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	for key, name := range map[string]string{
		"Order-7_a.b":            "Order-7_a.b",
		"":                       "%",
		"%":                      "%25",
		"..":                     ".%2E",
		"../a b":                 "..%2Fa%20b",
		"😀\x00":                  "%F0%9F%98%80%00",
		"block-0000000001":       "block-000000000%31",
		strings.Repeat("a", 1e6): strings.Repeat("a", 63) + "~cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0",
	} {
		m := lock.NewKeyed(c, "/keys", key)
		assert.Equal(t, "/keys/"+name, m.Path())
		acquire(ctx, t, m)
	}
	_, err := lock.New(c, "/keys").TryAcquire(ctx)
	require.NoError(t, err)
}

func TestDistinctKeysGetDistinctValidChildren(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(7, 8))
	pieces := []string{".", "/", "%", "2E", "~", "\xff", strings.Repeat("a", 64)}
	keys := map[string]string{}
	for range 5000 {
		var key string
		for range random.IntN(6) {
			key += pieces[random.IntN(len(pieces))]
		}
		node := lock.KeyPath("/", key)
		require.NoError(t, client.ValidatePath(node))
		require.Equal(t, "/", path.Dir(node))
		if other, seen := keys[node]; seen {
			require.Equal(t, other, key)
		}
		keys[node] = key
	}
}
