// Package testkit has the small helpers that Docent's own tests share.
package testkit

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/zktest"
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

// A Rig is a fresh tree with two clients: one to make suffer, one to look on.
type Rig struct {
	Connect string         // of the tree, with no proxy
	Proxy   *zktest.Proxy  // between Client and the server
	Client  *client.Client // has the options given to NewRig
	Direct  *client.Client
}

// NewRig sets a Rig up on the shared server.
func NewRig(t testing.TB, opts ...client.Option) *Rig {
	t.Helper()
	connect := zktest.Chroot(t)
	proxy := zktest.NewProxy(t, connect)
	r := &Rig{connect, proxy, zktest.Connect(t, proxy.ConnectString(), opts...), zktest.Connect(t, connect)}
	proxy.Reset()
	return r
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

// A Future is a call that runs beside the test.
type Future[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// Go starts call.
func Go[T any](call func() (T, error)) *Future[T] {
	f := &Future[T]{done: make(chan struct{})}
	go func() {
		defer close(f.done)
		f.value, f.err = call()
	}()
	return f
}

// Returned reports whether the call has returned.
func (f *Future[T]) Returned() bool { return chans.Closed(f.done) }

// Value waits for the call, which must succeed.
func (f *Future[T]) Value(t testing.TB) T {
	t.Helper()
	require.NoError(t, f.Err(t))
	return f.value
}

// Err waits for the call and returns its error.
func (f *Future[T]) Err(t testing.TB) error {
	t.Helper()
	Receive(t, f.done)
	return f.err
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

// Ops returns the kinds of the requests that have passed the proxy.
func Ops(proxy *zktest.Proxy) (ops []zktest.Op) {
	for _, request := range proxy.Requests() {
		ops = append(ops, request.Op)
	}
	return ops
}

// Count returns how many of the requests that have passed the proxy match.
func Count(proxy *zktest.Proxy, match zktest.Match) (n int) {
	for _, request := range proxy.Requests() {
		if match(request) {
			n++
		}
	}
	return n
}

// A Log keeps what is logged to it.
type Log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

// Option makes a client log here, from the given level up.
func (l *Log) Option(level slog.Level) client.Option {
	return client.WithLogger(slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: level})))
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
