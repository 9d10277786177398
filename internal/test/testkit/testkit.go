// Package testkit has the small helpers that Docent's own tests share.
package testkit

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
)

// Patience is how long a test waits for something that must happen. It only
// turns a hang into a failure, so it is generous.
const Patience = 45 * time.Second

// Context ends with the test, or after twice Patience.
func Context(t testing.TB) context.Context { return Timeout(t, 2*Patience) }

// Timeout ends with the test, or after d.
func Timeout(t testing.TB, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

// Receive returns the next value of ch, or fails the test.
func Receive[T any](t testing.TB, ch <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-ch:
	case <-time.After(Patience):
		require.FailNow(t, "nothing was received")
	}
	return value
}

// Eventually waits until the assertions in check pass.
func Eventually(t testing.TB, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, Patience, 5*time.Millisecond)
}

// AwaitChildren waits until path has n children, and returns them. A missing
// node has none.
func AwaitChildren(t testing.TB, c *client.Client, path string, n int) (names []string) {
	t.Helper()
	Eventually(t, func(collect *assert.CollectT) {
		var err error
		if names, _, err = c.Children(t.Context(), path); !errors.Is(err, client.ErrNoNode) {
			require.NoError(collect, err)
		}
		assert.Len(collect, names, n)
	})
	return names
}

// AwaitReaping waits until the server has reaped the containers that are empty now.
func AwaitReaping(t testing.TB, c *client.Client) {
	t.Helper()
	// The inner container goes in one pass, which may have begun too early, and the outer in the next.
	leaf, err := c.Create(t.Context(), "/reaping/outer/inner/leaf", nil, client.WithContainerParents())
	require.NoError(t, err)
	require.NoError(t, c.Delete(t.Context(), leaf, client.AnyVersion))
	AwaitChildren(t, c, "/reaping", 0)
}

// AwaitState waits until c is in the state.
func AwaitState(t testing.TB, c *client.Client, state client.State) {
	t.Helper()
	Eventually(t, func(collect *assert.CollectT) { assert.Equal(collect, state, c.State()) })
}
