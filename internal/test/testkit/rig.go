package testkit

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/zktest"
)

// NoRetries shows which work a retry policy's limit ends, and which it must not.
var NoRetries = client.WithRetry(retry.Constant(time.Millisecond, retry.WithMaxRetries(0)))

// Drops has the two ways to lose a write, by name.
var Drops = map[string]func(*zktest.Proxy, zktest.Match) <-chan struct{}{
	"reply": (*zktest.Proxy).DropReply, "request": (*zktest.Proxy).DropRequest,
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

// NewMemoryRig sets a Rig up on a server of its own that uses no network, for tests in virtual
// time. The Rig has no connect string.
func NewMemoryRig(t testing.TB, opts ...client.Option) *Rig {
	t.Helper()
	server := zktest.NewMemory(t)
	proxy := server.NewProxy(t)
	r := &Rig{Proxy: proxy, Client: proxy.Connect(t, opts...), Direct: server.Connect(t)}
	proxy.Reset()
	return r
}

// Create makes an empty node and its parents.
func Create(t testing.TB, c *client.Client, path string, opts ...client.CreateOption) {
	t.Helper()
	_, err := c.Create(t.Context(), path, nil, append(opts, client.WithParents())...)
	require.NoError(t, err)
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

// Fetched returns how many nodes have been read through the proxy with no watch, alone or in
// a multi-read.
func Fetched(proxy *zktest.Proxy) (n int) {
	for _, request := range proxy.Requests() {
		n += request.Reads
		if request.Op == zktest.OpGet && !request.Watch {
			n++
		}
	}
	return n
}
