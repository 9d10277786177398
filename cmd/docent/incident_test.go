//go:build (linux || darwin) && peers

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/rwlock"
	"github.com/zkdocent/docent/zktest"
)

func TestLockListFindsEveryKind(t *testing.T) {
	s := newShell(t)
	ctx := testkit.Context(t)
	assert.Equal(t, "[]\n", s.ok("lock", "list", "--json"))
	hold := func(_ *lock.Hold, err error) { require.NoError(t, err) }
	hold(election.New(s.client, "/e", hostile).Campaign(ctx))
	s.ticket("/e/_c_1-latch-", "next")
	hold(lock.NewKeyed(s.client, "/k", "a/b").Acquire(ctx))
	hold(rwlock.New(s.client, "/r").Read().Acquire(ctx))
	s.ticket("/r/_c_1-__READ__", "")
	s.ticket("/r/_c_2-__WRIT__", "")
	hold(lock.NewSemaphore(s.client, "/s/full", 1).Acquire(ctx))
	testkit.AwaitChildren(t, s.client, "/s/full/locks", 0)
	s.ticket("/s/full/locks/_c_1-lock-", "")
	s.ticket("/s/full/leases/_c_1-lease-", "")
	s.ticket("/s/roomy/leases/_c_1-lease-", "")
	s.ticket("/s/roomy/leases/_c_2-lease-", "")

	locks := decode[[]lockSummary](t, s.ok("lock", "list", "--json"))
	var rows []string
	for _, l := range locks {
		rows = append(rows, strings.Join(l.cells()[:5], " "))
	}
	require.Equal(t, []string{
		"/e  election 1 1", "/k/a%2Fb a/b mutex 1 0", "/r  rwlock 2 1", "/s/full  semaphore 1 1", "/s/roomy  semaphore 2 0",
	}, rows)
	assert.Equal(t, []any{hostile, os.Getpid()}, []any{locks[0].Holders[0].Label, locks[1].Holders[0].PID})
	assertHarmless(t, s.ok("lock", "list"))
	assert.Contains(t, s.ok("lock", "list", "/s/full/leases"), "/s/full ")

	testkit.Create(t, s.client, "/k/x-lock-0000000000", annsAlone)
	status, stdout, _ := s.run("lock", "list", "/k", "--json")
	assert.Equal(t, exitDenied, status)
	assert.Len(t, decode[[]lockSummary](t, stdout), 1)
}

func TestKeysNameALock(t *testing.T) {
	s := newShell(t)
	for _, key := range []string{"a/b", ""} {
		p := s.holding("--key", key)
		_, err := lock.NewKeyed(s.client, "/l", key).TryAcquire(t.Context())
		require.ErrorIs(t, err, lock.ErrHeld)
		assert.Len(t, decode[[]contender](t, s.ok("lock", "show", "/l", "--key", key, "--json")), 1)
		s.ok("lock", "revoke", "/l", "--key", key)
		assert.Equal(t, 143, p.status())

		p = s.holding("--key", key)
		s.ok("lock", "break", "/l", "--key", key, "--yes")
		assert.Equal(t, exitLost, p.status())
	}
}

func TestShowSaysWhyItIsEmpty(t *testing.T) {
	s := newShell(t)
	s.ticket("/d/a/_c_1-lock-", "")
	s.ticket("/d/b/_c_1-lock-", "")
	testkit.Create(t, s.client, "/d/free")
	for path, note := range map[string]string{"/d": "directory, with 2 locks", "/d/free": "it is free", "/d/x/y": `mistyped.*"docent lock list /d"`} {
		status, stdout, stderr := s.run("lock", "show", path, "--json")
		assert.Equal(t, []any{0, "[]\n"}, []any{status, stdout})
		assert.Regexp(t, note, stderr)
		assert.Regexp(t, note, s.fails(exitNotFound, "lock", "revoke", path))
	}
}

func TestElectBreak(t *testing.T) {
	s := newShell(t)
	for path, opts := range map[string][]election.Option{"/latch": nil, "/selector": {election.WithSelectorLayout()}} {
		ctx := testkit.Context(t)
		s.fails(exitNotFound, "elect", "break", path, "--yes")
		first, err := election.New(s.client, path, "a", opts...).Campaign(ctx)
		require.NoError(t, err)
		second := testkit.Go(func() (*election.Hold, error) { return election.New(s.client, path, "b", opts...).Campaign(ctx) })
		testkit.AwaitChildren(t, s.client, path, 2)

		s.fails(exitUsage, "elect", "break", path)
		byToken := []string{"elect", "break", path, "--yes", "--json", "--token", fmt.Sprint(first.Token())}
		assert.Equal(t, "a", decode[[]candidate](t, s.ok(byToken...))[0].ID)
		testkit.Receive(t, first.Context().Done())
		term := second.Value(t)
		s.fails(exitNotFound, byToken...)
		assert.NoError(t, term.Err())
	}
	assert.Contains(t, s.fails(exitConflict, "lock", "show", "/latch"), "elect show")
}

func TestQueuePeek(t *testing.T) {
	s := newShell(t)
	assert.Equal(t, "[]\n", s.ok("queue", "peek", "/q", "--json"))
	s.ok("queue", "put", "/q", "a", hostile, "c")
	_, err := queue.New(s.client, "/q").Take(testkit.Context(t))
	require.NoError(t, err)

	_, stdout, stderr := s.run("queue", "peek", "/q", "--limit", "2", "--json")
	items := decode[[]queuedItem](t, stdout)
	require.Len(t, items, 2)
	assert.Equal(t, []any{"claimed", "ready", 0, hostile}, []any{items[0].State, items[1].State, items[1].Attempts, *items[1].Text})
	assert.Contains(t, stderr, "more items")
	assert.Len(t, decode[[]queuedItem](t, s.ok("queue", "peek", "/q", "--limit", "0", "--json")), 3)
	s.fails(exitUsage, "queue", "peek", "/q", "--limit", "-1")
}

func TestDeadLettersAreShownAndReplayed(t *testing.T) {
	s := newShell(t)
	s.ok("queue", "put", "/q", "a", "b", "c")
	ctx, stop := context.WithCancel(testkit.Context(t))
	defer stop()
	dead := queue.New(s.client, "/dead")
	consuming := testkit.Go(func() (any, error) {
		fail := func(context.Context, *queue.Item) error { return errors.New("no paper" + hostile) }
		return nil, queue.New(s.client, "/q").Consume(ctx, fail, queue.WithDeadLetter(dead, 1))
	})
	testkit.Eventually(t, func(c *assert.CollectT) {
		n, err := dead.Len(ctx)
		assert.NoError(c, err)
		assert.Equal(c, 3, n)
	})
	stop()
	require.ErrorIs(t, consuming.Err(t), context.Canceled)

	table := s.ok("queue", "peek", "/dead")
	assert.Regexp(t, `ready +1 +\S+ +/q +no paper`, table)
	assert.NotContains(t, table, "\x1b")
	letters := decode[[]queuedItem](t, s.ok("queue", "peek", "/dead", "--json"))
	assert.Equal(t, "no paper"+hostile, letters[1].DeadLetter.Error)

	s.fails(exitUsage, "queue", "move", "/dead", "/q")
	s.fails(exitUsage, "queue", "move", "/dead", "/dead", "--all")
	assert.Equal(t, "1\n", s.ok("queue", "move", "/dead", "/q", "--id", letters[1].ID))
	s.fails(exitNotFound, "queue", "move", "/dead", "/q", "--id", letters[1].ID)
	assert.Equal(t, "2\n", s.ok("queue", "move", "/dead", "/java", "--all", "--to-lock-path", "/claims"))
	assert.Equal(t, "b", s.ok("queue", "take", "/q"))
	assert.Equal(t, "a", s.ok("queue", "take", "/java", "--lock-path", "/claims"))
}

func TestVersion(t *testing.T) {
	s := newShell(t)
	version := decode[map[string]string](t, s.ok("--version", "--json"))["version"]
	require.NotEmpty(t, version)
	assert.Contains(t, s.ok("--version"), "docent "+version)
}

func TestEveryHelpFileHasItsCommand(t *testing.T) {
	files, err := fs.ReadDir(helpFiles, "help")
	require.NoError(t, err)
	root := new(app).rootCommand()
	for _, file := range files {
		words := strings.Split(strings.TrimSuffix(file.Name(), ".txt"), "-")
		cmd, _, err := root.Find(words[1:])
		require.NoError(t, err, file.Name())
		assert.Equal(t, strings.Join(words, " "), cmd.CommandPath())
		assert.NotEmpty(t, cmd.Long)
	}
}

func TestLockListReadsSemaphoresInBulk(t *testing.T) {
	s := newShell(t)
	const semaphores = 40
	for i := range semaphores {
		dir := fmt.Sprint("/s", i)
		s.ticket(dir+"/leases/_c_1-max1-lease-", "holder")
		s.ticket(dir+"/locks/_c_2-lock-", "")
		s.ticket(dir+"/leases/_c_2-max1-lease-", "")
		s.ticket(dir+"/locks/_c_3-lock-", "")
	}
	proxy := zktest.NewProxy(t, s.connect)
	locks := decode[[]lockSummary](t, s.ok("lock", "list", "--json", "--servers", proxy.ConnectString()))
	require.Len(t, locks, semaphores)
	for _, l := range locks {
		require.Len(t, l.Holders, 1)
		assert.Equal(t, []any{"holder", 2}, []any{l.Holders[0].Label, l.Waiters})
	}
	assert.Less(t, len(proxy.Requests()), 2*semaphores, "it asks about many nodes at a time")
	assert.Equal(t, 2, decode[[]lockSummary](t, s.ok("lock", "list", "/s0/leases", "--json"))[0].Waiters)

	s.ticket("/closed/leases/_c_1-lease-", "")
	testkit.Create(t, s.client, "/closed/locks", annsAlone)
	status, stdout, _ := s.run("lock", "list", "/closed", "--json")
	assert.Equal(t, []any{exitDenied, "[]\n"}, []any{status, stdout}, "that permit may be a waiter's")
}

func TestLockListCountsAHiddenTicketOnce(t *testing.T) {
	s := newShell(t)
	testkit.Create(t, s.client, "/l")
	testkit.Create(t, s.client, "/l/x-lock-0000000000", annsAlone)
	_, _, stderr := s.run("lock", "list")
	assert.Contains(t, stderr, "since 1 znode could not be read")
}

func TestLockListShowsAKeyOnlyIfThePathDoesNot(t *testing.T) {
	s := newShell(t)
	s.ticket("/a%2Fb/_c_1-lock-", "")
	s.ticket("/report/_c_1-lock-", "")
	assert.Regexp(t, `\n/a%2Fb +a/b +mutex .*\n/report +- +mutex `, s.ok("lock", "list"))
}

func TestAScheduleIsInUse(t *testing.T) {
	s := newShell(t)
	leader := s.start(scheduled("echo ran", "--every", "1s")...)
	require.Equal(t, "ran", leader.line())
	locks := decode[[]lockSummary](t, s.ok("lock", "list", "--json"))
	require.Len(t, locks, 1)
	assert.Equal(t, []any{"/s", "schedule", leader.cmd.Process.Pid}, []any{locks[0].Path, string(locks[0].Kind), locks[0].Holders[0].PID})
	assert.Contains(t, s.ok("stat", locks[0].Holders[0].Node), fmt.Sprint("pid ", leader.cmd.Process.Pid))
	assert.Contains(t, s.fails(exitConflict, "lock", "show", "/s"), "schedule show")
	assert.Contains(t, s.fails(exitConflict, "elect", "break", "/s", "--yes"), "schedule show")
}

func TestQueuePeekDoesNotCallAHiddenItemMalformed(t *testing.T) {
	s := newShell(t)
	s.ok("queue", "put", "/q", "open")
	testkit.Create(t, s.client, "/q/qn-", client.WithMode(client.PersistentSequential), annsAlone)
	status, stdout, _ := s.run("queue", "peek", "/q", "--json")
	items := decode[[]queuedItem](t, stdout)
	require.Len(t, items, 2)
	assert.Equal(t, []any{exitDenied, "ready", "unreadable"}, []any{status, items[0].State, items[1].State})
	assert.Zero(t, items[1].payload)
}
