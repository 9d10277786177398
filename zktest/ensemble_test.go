//go:build zookeeper

package zktest

import (
	"context"
	"crypto/tls"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/zktest/internal/jute"
)

func roles(t *testing.T, e *Ensemble) (leader *Server, followers []*Server) {
	t.Helper()
	followers, err := e.Followers(patient(t))
	require.NoError(t, err)
	leader, err = e.Leader(patient(t))
	require.NoError(t, err)
	return leader, followers
}

func TestLeaderIsReplacedAndComesBack(t *testing.T) {
	t.Parallel()
	e := NewEnsemble(t, 3)
	rejoin := func(s *Server) error { s.Rejoin(); return nil }
	isolate := func(dir Direction) func(*Server) error {
		return func(s *Server) error { s.Isolate(dir); return nil }
	}
	for _, fault := range []struct {
		name         string
		inject, mend func(*Server) error
	}{
		{"kill", (*Server).Kill, func(s *Server) error { return s.Restart(patient(t)) }},
		{"freeze", (*Server).Freeze, (*Server).Thaw},
		{"both", isolate(Both), rejoin},
		{"inbound", isolate(Inbound), rejoin},
		{"outbound", isolate(Outbound), rejoin},
	} {
		old, followers := roles(t, e)
		require.Len(t, followers, 2, fault.name)
		require.NoError(t, fault.inject(old))

		leader, followers := roles(t, e)
		require.NotSame(t, old, leader, fault.name)
		require.Len(t, followers, 1, fault.name)
		connectRaw(t, leader.Addr()).create("/"+fault.name, 0)

		require.NoError(t, fault.mend(old))
		_, followers = roles(t, e)
		require.Contains(t, followers, old, fault.name)
		require.True(t, connectRaw(t, old.Addr()).exists("/"+fault.name))
	}
}

func TestIsolatedFollower(t *testing.T) {
	t.Parallel()
	// With long ticks nobody notices the isolation, so it shows on its own.
	e := NewEnsemble(t, 3, WithTickTime(5*time.Second))
	leader, followers := roles(t, e)
	behind, outside := connectRaw(t, followers[0].Addr()), connectRaw(t, leader.Addr())
	seen := func(path string) bool { return behind.call(OpExists, body(path, false)) == 0 }

	followers[0].Isolate(Inbound)
	behind.send(OpCreate, createBody("/out", 0))
	outside.awaitExists("/out", true)
	behind.requireSilent()

	followers[0].Isolate(Outbound)
	behind.read()
	outside.create("/in", 0)
	ctx := patient(t)
	for !seen("/in") {
		require.True(t, sleep(ctx, pollInterval))
	}

	followers[0].Isolate(Both)
	outside.create("/unseen", 0)
	behind.send(OpSync, body("/"))
	behind.requireSilent()
	followers[0].Rejoin()
	behind.read()
	assert.True(t, seen("/unseen"))

	t.Log("a session is expired through another server if its own is gone")
	p := NewProxy(t, followers[0].Addr()+","+followers[1].Addr())
	ports, _, err := syntax.ParseConnectString(p.ConnectString())
	require.NoError(t, err)
	connectRaw(t, ports[0]).create("/owned", flagEphemeral)
	require.NoError(t, followers[0].Kill())
	require.NoError(t, p.ExpireSessions(patient(t)))
	assert.False(t, outside.exists("/owned"))

	t.Log("with no quorum there is no leader, yet a restart returns")
	require.NoError(t, followers[1].Kill())
	require.NoError(t, leader.Restart(patient(t)))
	ctx, cancel := context.WithTimeout(t.Context(), quiet)
	defer cancel()
	_, err = e.Leader(ctx)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.ErrorContains(t, err, "1 of 3 servers")
}

func TestStandaloneLifeCycle(t *testing.T) {
	t.Parallel()
	e := NewEnsemble(t, 1, WithConfig("maxSessionTimeout=45000"), WithJavaProperty("jute.maxbuffer", "4096"))
	s, followers := roles(t, e)
	assert.Empty(t, followers)
	assert.Nil(t, e.TLSConfig())

	c := connectRaw(t, s.Addr())
	assert.EqualValues(t, 45_000, c.session.timeoutMillis)
	c.create("/kept", 0)
	c.call(OpGet, body("/kept", true))
	c.call(OpChildren, body("/kept", true))
	watches, err := s.Watches(patient(t))
	require.NoError(t, err)
	assert.Equal(t, 2, watches)

	require.NoError(t, s.Freeze())
	require.NoError(t, s.Freeze())
	c.send(OpSync, body("/"))
	c.requireSilent()
	require.NoError(t, s.Thaw())
	c.read()
	c.send(OpSync, body(make([]byte, 5000)))
	c.requireClosed()

	require.ErrorIs(t, s.Wipe(), errRunning)
	require.NoError(t, s.Restart(patient(t)))
	assert.True(t, connectRaw(t, s.Addr()).exists("/kept"))

	require.NoError(t, s.Kill())
	require.ErrorIs(t, s.Freeze(), errKilled)
	require.NoError(t, s.Wipe())
	require.NoError(t, s.Restart(patient(t)))
	assert.False(t, connectRaw(t, s.Addr()).exists("/kept"))

	e.Close()
	assert.NoDirExists(t, e.group.Dir)
	assert.False(t, listens(s.Addr()))
	assert.ErrorIs(t, s.Restart(patient(t)), errClosed)
}

func listens(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

func TestSharedServerSettings(t *testing.T) {
	t.Parallel()
	addr, path := sharedAddr(t)
	c := connectRaw(t, addr)
	assert.EqualValues(t, 60_000, c.session.timeoutMillis)
	brief := dialRaw(t, addr)
	brief.greet(session{timeoutMillis: 1, password: newSession.password})
	assert.EqualValues(t, 200, parseSession(brief.read()).timeoutMillis)

	require.Zero(t, c.call(OpCreateContainer, createBody(path, flagContainer)))
	require.Zero(t, c.call(OpCreateTTL, body(createBody(path+"/ttl", flagTTL), int64(1))))
	c.awaitExists(path, false)
}

func TestTLS(t *testing.T) {
	t.Parallel()
	e := NewEnsemble(t, 1, WithTLS())
	greet := func(config *tls.Config) (jute.Frame, error) {
		c := dialRaw(t, e.ConnectString())
		c.Conn = tls.Client(c.Conn, config)
		c.greet(newSession)
		return c.readWithin(patience)
	}
	config := e.TLSConfig()
	config.ServerName = "localhost"
	reply, err := greet(config)
	require.NoError(t, err)
	assert.NotZero(t, parseSession(reply).id)

	config.Certificates = nil
	_, err = greet(config)
	require.Error(t, err)
	assert.False(t, isTimeout(err))
}

func TestFailedStartSaysWhy(t *testing.T) {
	t.Parallel()
	_, err := StartEnsemble(patient(t), 0)
	require.ErrorContains(t, err, "at least one server")
	_, err = StartEnsemble(patient(t), 1, WithTickTime(0))
	require.ErrorContains(t, err, "tick time")
	_, err = StartEnsemble(patient(t), 1, WithConfig("syncLimit=plenty"))
	require.ErrorContains(t, err, `"plenty"`)
}

func TestStartRetriesATakenPort(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", loopback+":0")
	require.NoError(t, err)
	defer taken.Close()
	_, number, err := net.SplitHostPort(taken.Addr().String())
	require.NoError(t, err)

	attempts := 0
	NewEnsemble(t, 1, func(s *settings) {
		attempts++
		if attempts == 1 {
			WithConfig("clientPort=" + number)(s)
		}
	})
	assert.Equal(t, 2, attempts)
}
