//go:build linux || darwin

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/rwlock"
)

func (s shell) show(path string) (states []string, contenders []contender) {
	contenders = decode[[]contender](s.t, s.ok("lock", "show", path, "--json"))
	for _, c := range contenders {
		states = append(states, strings.Join(c.cells()[:2], " "))
	}
	return states, contenders
}

func (s shell) ticket(prefix, data string) string {
	node, err := s.client.Create(s.t.Context(), prefix, []byte(data), client.WithMode(client.EphemeralSequential), client.WithParents())
	require.NoError(s.t, err)
	return node
}

func TestShow(t *testing.T) {
	s := newShell(t)
	assert.Equal(t, "[]\n", s.ok("lock", "show", "/l", "--json"))
	hold, err := rwlock.New(s.client, "/l", rwlock.WithLabel(hostile)).Read().Acquire(t.Context())
	require.NoError(t, err)
	s.ticket("/l/_c_1-__READ__", "10.0.0.7")
	s.ticket("/l/_c_2-__WRIT__", "\xff"+hostile)

	states, contenders := s.show("/l")
	require.Equal(t, []string{"holds read", "holds read", "waits write"}, states)
	assert.Equal(t, []any{hold.Token(), os.Getpid(), hostile}, []any{contenders[0].Token, contenders[0].PID, contenders[0].Label})
	assert.Equal(t, "10.0.0.7", contenders[1].Host)
	table := s.ok("lock", "show", "/l")
	assertHarmless(t, table)
	assert.Contains(t, table, `\xffa\x1b]0;x\a\u009b2J\u202e\x7f\nb`)
	assert.Equal(t, 4, strings.Count(table, "\n"))
}

func TestShowRevokeAndBreakASemaphore(t *testing.T) {
	s := newShell(t)
	ctx, semaphore := testkit.Context(t), lock.NewSemaphore(s.client, "/s", 2)
	acquire := func() *testkit.Future[*lock.Hold] {
		return testkit.Go(func() (*lock.Hold, error) { return semaphore.Acquire(ctx) })
	}
	first, second, third := acquire().Value(t), acquire().Value(t), acquire()
	testkit.AwaitChildren(t, s.client, "/s/leases", 3)

	assert.Len(t, decode[[]contender](t, s.ok("lock", "revoke", "/s", "--json")), 2)
	testkit.Receive(t, first.Revoked())
	testkit.Receive(t, second.Revoked())
	states, contenders := s.show("/s")
	require.Equal(t, []string{"holds,revoked lease", "holds,revoked lease", "waits lease"}, states)
	assert.Equal(t, os.Getpid(), contenders[0].PID)

	s.fails(exitUsage, "lock", "break", "/s", "--yes")
	s.fails(exitNotFound, "lock", "break", "/s", "--yes", "--token", fmt.Sprint(contenders[2].Token))
	s.ok("lock", "break", "/s", "--yes", "--token", fmt.Sprint(second.Token()))
	testkit.Receive(t, second.Context().Done())
	third.Value(t)
	assert.NoError(t, first.Err())
}

func TestSetALimitAndShowMoreHoldersThanItAllows(t *testing.T) {
	s := newShell(t)
	ctx, semaphore := testkit.Context(t), lock.NewLiveSemaphore(s.client, "/s", "/s/limit")
	acquire := func() *testkit.Future[*lock.Hold] {
		return testkit.Go(func() (*lock.Hold, error) { return semaphore.Acquire(ctx) })
	}
	s.ok("counter", "set", "--int32", "/s/limit", "2")
	acquire().Value(t)
	acquire().Value(t)
	s.ok("counter", "set", "--int32", "/s/limit", "1")
	third := acquire()
	testkit.AwaitChildren(t, s.client, "/s/leases", 3)
	states, _ := s.show("/s")
	assert.Equal(t, []string{"holds lease", "holds lease", "waits lease"}, states)

	s.fails(exitBadData, "counter", "set", "/s/limit", "3") // it has four bytes
	s.fails(exitBadData, "counter", "set", "--int32", "/s/limit", "3000000000")
	s.fails(exitUsage, "counter", "set", "--int32", "/s/limit", "three")
	s.fails(exitUsage, "counter", "set", "--int32", "/s/limit", "-1") // it goes after --
	s.fails(exitUsage, "counter", "set", "--int32", "/s/limit")
	s.ok("counter", "set", "--int32", "/s/limit", "3")
	third.Value(t)
}

func TestShowLeasesThatStateNoLimit(t *testing.T) {
	s := newShell(t)
	for range 3 {
		s.ticket("/s/leases/_c_1-lease-", "10.0.0.7")
	}
	s.ticket("/s/locks/_c_1-lock-", "10.0.0.7")
	states, _ := s.show("/s")
	assert.Equal(t, []string{"holds lease", "holds lease", "waits lease"}, states)
}

func TestRevokeReachesTheCommand(t *testing.T) {
	s := newShell(t)
	s.fails(exitNotFound, "lock", "revoke", "/l")
	plain := s.holding("--shared")
	polite := s.start(locked(`trap 'exit 9' USR2; echo held; while :; do sleep 0.05; done`, "--shared", "--on-revoke", "USR2")...)
	polite.line()
	deaf := s.holding("--shared", "--on-revoke", "none")
	s.ok("lock", "revoke", "/l")
	assert.Equal(t, 143, plain.status())
	assert.Equal(t, 9, polite.status())
	deaf.stdin.Close()
	assert.Zero(t, deaf.status())
}

func TestBreakNeedsConsent(t *testing.T) {
	s := newShell(t)
	p := s.holding()
	assert.Contains(t, s.withStdin("y\n").fails(exitUsage, "lock", "break", "/l"), "--yes")
	testkit.AwaitChildren(t, s.client, "/l", 1)
	s.ok("lock", "break", "/l", "--yes")
	assert.Equal(t, exitLost, p.status())
}

func TestRevokeAndBreakAReadWriteLock(t *testing.T) {
	s := newShell(t)
	asked, broken := s.holding("--rwlock", "--shared"), s.holding("--rwlock", "--shared")
	_, readers := s.show("/l")
	s.ok("lock", "revoke", "/l", "--token", fmt.Sprint(readers[0].Token))
	assert.Equal(t, 143, asked.status())
	require.False(t, broken.exit.Returned())
	s.ok("lock", "break", "/l", "--yes")
	assert.Equal(t, exitLost, broken.status())
}
