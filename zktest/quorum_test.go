//go:build peers

package zktest

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/syntax"
)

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
