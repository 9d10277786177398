package lock_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/test/testkit"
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

func TestKeysThatAFullSessionRefusesLeaveNoNode(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t), client.WithMaxRequestSize(4096))
	held := 0
	for i := range 100 {
		if _, err := lock.NewKeyed(c, "/keys", strconv.Itoa(i)).Acquire(ctx); err == nil {
			held++
		} else {
			require.ErrorIs(t, err, client.ErrTooLarge)
		}
	}
	require.Less(t, held, 100)
	testkit.AwaitChildren(t, c, "/keys", held)
}

func TestKeyOf(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"", "plain", "a/b c", "..", "100%", "\xff", "x-lock-0000000001", strings.Repeat("k", 128)} {
		got, whole := znodes.KeyOf(lock.KeyPath("/d", key))
		assert.Equal(t, []any{key, true}, []any{got, whole})
	}
	for path, start := range map[string]string{
		lock.KeyPath("/d", strings.Repeat("k", 129)):     strings.Repeat("k", 63),
		lock.KeyPath("/d", strings.Repeat("/", 99)):      strings.Repeat("/", 21),
		lock.KeyPath("/d", "k"+strings.Repeat("/", 99)):  "k" + strings.Repeat("/", 20),
		lock.KeyPath("/d", "kk"+strings.Repeat("/", 99)): "kk" + strings.Repeat("/", 20),
		"/d/a b": "", "/d/%41": "", "/d/%zz": "", "/": "",
	} {
		got, whole := znodes.KeyOf(path)
		assert.Equal(t, []any{start, false}, []any{got, whole}, path)
	}
}

// The server never reaps a container that has had no child.
func TestKeyThatIsGivenUpLeavesNothing(t *testing.T) {
	t.Parallel()
	for name, drop := range testkit.Drops {
		for nth := range int64(3) {
			t.Run(fmt.Sprint(name, nth), func(t *testing.T) {
				t.Parallel()
				rig := testkit.NewRig(t)
				testkit.Create(t, rig.Direct, "/locks")
				ctx, giveUp := context.WithCancel(testkit.Context(t))
				defer giveUp()
				var requests atomic.Int64
				dropped := drop(rig.Proxy, func(zktest.Request) bool {
					if requests.Add(1) <= nth {
						return false
					}
					giveUp()
					return true
				})
				if hold, err := lock.NewKeyed(rig.Client, "/locks", "key").Acquire(ctx); err == nil {
					require.NoError(t, hold.Release())
				}
				testkit.Receive(t, dropped)
				require.NoError(t, rig.Client.CatchUp(testkit.Context(t), "/"))
				testkit.AwaitChildren(t, rig.Direct, "/locks", 0)
			})
		}
	}
}
