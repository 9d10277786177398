//go:build linux || darwin

package main

import (
	"bufio"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func (s shell) health(want int, flags ...string) health {
	s.t.Helper()
	status, stdout, stderr := s.run(append([]string{"health", "--json"}, flags...)...)
	require.Equal(s.t, want, status, "%s%s", stdout, stderr)
	return decode[health](s.t, stdout)
}

func TestHealthNeedsNoPermissionAndLeavesNothing(t *testing.T) {
	s := newShell(t)
	h := s.health(0, "--servers", s.connect+"/missing")
	assert.Contains(t, h.Servers[0].Problem, "does not exist")
	testkit.AwaitChildren(t, s.client, "/", 0)

	testkit.Create(t, s.client, "/closed", client.WithNodeACL(client.DigestACL(client.PermAll, "ann", "secret")))
	assert.Equal(t, healthy, s.health(0, "--servers", s.connect+"/closed").Status)
}

// withoutWords returns the address of a relay to the proxy, which hangs up on four-letter words.
func withoutWords(t *testing.T, proxy *zktest.Proxy) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(near net.Conn) {
		defer near.Close()
		requests := bufio.NewReader(near)
		start, err := requests.Peek(1)
		if err != nil || start[0] != 0 { // A handshake starts with its length.
			return
		}
		far, err := proxy.Dial(t.Context(), "", "")
		if err != nil {
			return
		}
		defer far.Close()
		go io.Copy(near, far) //nolint:errcheck // It ends with either connection.
		_, _ = io.Copy(far, requests)
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(near)
		}
	}()
	return listener.Addr().String()
}

func TestHealthOfAServerThatTellsNoRoleAndThenNothing(t *testing.T) {
	s := newShell(t)
	proxy := zktest.NewProxy(t, s.connect)
	s = s.withEnv("DOCENT_SERVERS=" + withoutWords(t, proxy))
	h := s.health(0)
	assert.Equal(t, []any{healthy, ""}, []any{h.Status, h.Servers[0].Role})
	assert.Equal(t, 1, testkit.Count(proxy, zktest.Is(zktest.OpClose)))

	proxy.BlackHole(zktest.Both)
	h = s.health(exitUnavailable, "--timeout", "200ms")
	assert.Equal(t, []any{unreachable, "no answer within 200ms"}, []any{h.Status, h.Servers[0].Problem})
}
