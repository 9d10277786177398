//go:build zookeeper

package zktest

import (
	"crypto/tls"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
