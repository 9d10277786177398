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
	"github.com/zkdocent/docent/zktest"
)

var annsAlone = client.WithNodeACL(client.DigestACL(client.PermAll, "ann", "secret"))

func TestLs(t *testing.T) {
	s := newShell(t)
	for _, path := range []string{"/b", "/a/y/z", "/a/x\u202e"} {
		testkit.Create(t, s.client, path, client.WithParents())
	}
	assert.Equal(t, "a\nb\n", s.ok("ls"))
	assert.Equal(t, "/a\n  x\\u202e\n  y\n    z\n", s.ok("ls", "/a", "--tree"))
	assert.Equal(t, []string{"/a", "/a/x\u202e", "/a/y", "/b"}, decode[[]string](t, s.ok("ls", "--depth", "2", "--json")))
	assert.Equal(t, "[]\n", s.ok("ls", "/b", "--json"))
	s.fails(exitNotFound, "ls", "/c")
	s.fails(exitUsage, "ls", "a")
	s.fails(exitUsage, "ls", "--depth", "0")

	testkit.Create(t, s.client, "/b/closed", annsAlone)
	status, stdout, stderr := s.run("ls", "/b", "--tree")
	assert.Equal(t, []any{exitDenied, "/b\n  closed [cannot be listed]\n"}, []any{status, stdout})
	assert.Contains(t, stderr, "incomplete")
}

func TestGetAndStat(t *testing.T) {
	s := newShell(t)
	ticket := s.ticket("/l/_c_1-lock-", "\xff"+hostile)
	assert.Equal(t, "\xff"+hostile, s.ok("get", ticket))
	assert.Equal(t, []byte("\xff"+hostile), decode[payload](t, s.ok("get", ticket, "--json")).Binary)
	assertHarmless(t, s.ok("stat", ticket))
	s.fails(exitNotFound, "get", "/x")
	s.fails(exitNotFound, "stat", "/x")

	hold, err := lock.New(s.client, "/m").Acquire(t.Context())
	require.NoError(t, err)
	session, err := s.client.Session(t.Context())
	require.NoError(t, err)
	_, holders := s.show("/m")
	status := decode[nodeStatus](t, s.ok("stat", holders[0].Node, "--json"))
	assert.Equal(t, []any{fmt.Sprintf("0x%x", session.ID()), os.Getpid(), hold.Token()}, []any{status.Session, status.Owner.PID, status.Czxid})
}

func TestStatHidesDigests(t *testing.T) {
	s := newShell(t)
	ann := client.DigestACL(client.PermRead|client.PermAdmin, "ann", "secret")
	testkit.Create(t, s.client, "/n", client.WithNodeACL(ann))
	table, object := s.ok("stat", "/n", "--auth", "ann:secret"), s.ok("stat", "/n", "--auth", "ann:secret", "--json")
	assert.Contains(t, table, "digest:ann may read, admin\n")
	assert.Equal(t, []aclEntry{{"digest", "ann", []string{"read", "admin"}}}, decode[nodeStatus](t, object).ACL)
	assert.NotContains(t, table+object, ann.ID[len("ann:"):])
	status, _, _ := s.run("stat", "/n")
	assert.Equal(t, exitDenied, status)
}

func TestRmNeedsConsentForATreeOrALiveNode(t *testing.T) {
	s := newShell(t)
	ticket := s.ticket("/t/l/_c_1-lock-", "")
	testkit.Create(t, s.client, "/t/plain")
	s.ok("rm", "/t/plain")
	s.fails(exitNotFound, "rm", "/t/plain")
	s.fails(exitUsage, "rm", "/", "--yes")
	server, _, _ := strings.Cut(s.connect, "/")
	s.fails(exitUsage, "--servers", server, "rm", "/zookeeper/quota", "--yes")
	s.fails(exitNotFound, "--servers", server, "rm", "/zookeepers")
	for _, path := range []string{ticket, "/t"} {
		assert.Contains(t, s.withStdin("y\n").fails(exitUsage, "rm", path), "--yes")
	}
	testkit.AwaitChildren(t, s.client, "/t/l", 1)
	s.ok("rm", ticket, "--yes")
	assert.JSONEq(t, `{"deleted":2}`, s.ok("rm", "/t", "--yes", "--json"))
	testkit.AwaitChildren(t, s.client, "/", 0)
}

func TestRmFinishesATreeThatChanges(t *testing.T) {
	s := newShell(t)
	ops := []client.Op{client.CreateOp("/t", nil)}
	for i := range stepSize + 10 {
		ops = append(ops, client.CreateOp(fmt.Sprint("/t/", i), nil))
	}
	_, err := s.client.Multi(t.Context(), ops...)
	require.NoError(t, err)
	proxy := zktest.NewProxy(t, s.connect)
	stalled, resume := proxy.Stall(zktest.Is(zktest.OpMulti))
	p := s.start("rm", "/t", "--yes", "--servers", proxy.ConnectString())
	testkit.Receive(t, stalled)
	require.NoError(t, s.client.Delete(t.Context(), "/t/0", client.AnyVersion))
	testkit.Create(t, s.client, "/t/1/new")
	resume()
	assert.Zero(t, p.status())
	testkit.AwaitChildren(t, s.client, "/", 0)
}

func TestRmReportsWhatItMayNotDelete(t *testing.T) {
	s := newShell(t)
	keeps := client.WorldACL(client.PermAll &^ client.PermDelete)
	testkit.Create(t, s.client, "/t", client.WithNodeACL(keeps))
	testkit.Create(t, s.client, "/t/a")
	assert.Contains(t, s.fails(exitDenied, "rm", "/t", "--yes"), `"/t/a"`)
	_, err := s.client.SetACL(t.Context(), "/t", []client.ACL{client.WorldACL(client.PermAll)}, client.AnyVersion)
	require.NoError(t, err)
}

func TestRmLeavesATreeWholeThatHidesADirectory(t *testing.T) {
	s := newShell(t)
	for _, path := range []string{"/t/a/b", "/t/closed/c", "/t/z"} {
		testkit.Create(t, s.client, path, client.WithParents())
	}
	_, err := s.client.SetACL(t.Context(), "/t/closed", []client.ACL{client.WorldACL(client.PermAdmin)}, client.AnyVersion)
	require.NoError(t, err)
	assert.Contains(t, s.fails(exitDenied, "rm", "/t", "--yes"), `"/t/closed"`)
	_, err = s.client.SetACL(t.Context(), "/t/closed", []client.ACL{client.WorldACL(client.PermAll)}, client.AnyVersion)
	require.NoError(t, err)
	assert.Len(t, decode[[]string](t, s.ok("ls", "/t", "--tree", "--json")), 5)

	testkit.Create(t, s.client, "/t/a/leaf", annsAlone)
	assert.JSONEq(t, `{"deleted":7}`, s.ok("rm", "/t", "--yes", "--json"))
}
