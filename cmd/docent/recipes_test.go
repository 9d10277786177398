//go:build linux || darwin

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

func writeFile(t *testing.T, name, content string) string {
	file := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

func TestConfigPutAndGet(t *testing.T) {
	s := newShell(t)
	const saved = "\ufeffa: 1\r\nb: 2"
	s.fails(exitNotFound, "config", "get", "/c")
	s.ok("config", "put", "/c", writeFile(t, "c.YML", saved), "--create")

	assert.Contains(t, s.withStdin("a: 1\nb: 2\n c: 3\n").fails(exitBadData, "config", "put", "/c", "--format", "yaml"), "line 3")
	assert.Contains(t, s.fails(exitBadData, "config", "put", "/c", writeFile(t, "c.json", "{\n\"a\": 1,}")), "line 2")
	s.fails(exitBadData, "config", "put", "/c", "--format", "raw")
	s.withStdin(strings.Repeat("a", 1<<20)).fails(exitBadData, "config", "put", "/c", "--format", "raw")
	s.withStdin("a: 3").fails(exitUsage, "config", "put", "/c")
	s.withStdin("a: 3").fails(exitConflict, "config", "put", "/c", "--format", "yaml", "--create")
	s.withStdin("a: 3").fails(exitConflict, "config", "put", "/c", "--format", "yaml", "--if-version", "4")
	assert.Equal(t, saved, s.ok("config", "get", "/c"))

	s.withStdin("\xff\x00").ok("config", "put", "/c", "--format", "raw", "--if-version", "0")
	assert.JSONEq(t, `{"path":"/c","exists":true,"version":1,"data_base64":"/wA="}`, s.ok("config", "get", "/c", "--json"))
}

func TestConfigPutTakesOnlyAMapping(t *testing.T) {
	s := newShell(t)
	for path, texts := range map[string][]string{
		"/app.yml":  {"port=9090\nhost=db\n", "9090", "- port: 9090"},
		"/app.json": {`"port=9090"`, "9090", `[{"port": 9090}]`},
	} {
		const good = `{"port": 80}`
		s.withStdin(good).ok("config", "put", path)
		for _, text := range texts {
			assert.Contains(t, s.withStdin(text).fails(exitBadData, "config", "put", path), "not a mapping")
		}
		assert.Equal(t, good, s.ok("config", "get", path))
	}
	s.withStdin("[a, b]").ok("config", "put", "/list.yml", "--format", "raw")
}

func TestConfigWatch(t *testing.T) {
	s := newShell(t)
	p, text := s.start("config", "watch", "/c", "--json"), s.start("config", "watch", "/c")
	assert.False(t, decode[document](t, p.line()).Exists)
	assert.Equal(t, "--- # no document", text.line())

	_, err := s.client.Create(t.Context(), "/c", []byte(hostile))
	require.NoError(t, err)
	assert.Equal(t, hostile, *decode[document](t, p.line()).Text)
	assert.Equal(t, "--- # version 0", text.line())
	assertHarmless(t, text.line())

	require.NoError(t, s.client.Delete(t.Context(), "/c", client.AnyVersion))
	assert.False(t, decode[document](t, p.line()).Exists)
	p.signal(syscall.SIGTERM)
	assert.Zero(t, p.status())
}

func TestService(t *testing.T) {
	s := newShell(t)
	s.fails(exitUsage, "service", "register", "B", "--port", "80")
	watch := s.start("service", "watch", "B", "--json")
	assert.Equal(t, "[]", watch.line())

	p := s.start("service", "register", "B", "--address", "10.0.0.7", "--port", "80", "--id", "b1", "--meta", "zone="+hostile)
	assert.Equal(t, hostile, decode[[]instance](t, watch.line())[0].Metadata["zone"])
	found, err := naming.New(s.client, "/services").Lookup(t.Context(), "B")
	require.NoError(t, err)
	assert.Equal(t, "10.0.0.7:80", found[0].HostPort())

	_, err = s.client.Create(t.Context(), "/services/C/broken", []byte(hostile), client.WithParents())
	require.NoError(t, err)
	status, table, notes := s.run("service", "list")
	assert.Zero(t, status)
	assert.Regexp(t, `\nB +b1 +10.0.0.7 +80 +- +true +- +zone=`, table)
	assert.Contains(t, notes, "broken")
	assertHarmless(t, table+notes)

	p.signal(syscall.SIGTERM)
	assert.Zero(t, p.status())
	assert.Equal(t, "[]", watch.line())
}

// A deposed leader answers reads and syncs from its old tree, and commits nothing.
// Here the tree changes while the command's first commit is held up.
func TestReadsTrustNoServerThatCannotCommit(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"config", "get", "/services/B/b1"}, {"service", "list", "--json"}} {
		t.Run(args[0], func(t *testing.T) {
			s := newShell(t)
			proxy := zktest.NewProxy(t, s.connect)
			stalled, resume := proxy.Stall(zktest.Is(zktest.OpCheck))
			defer resume()
			p := s.withEnv("DOCENT_SERVERS=" + proxy.ConnectString()).start(args...)
			testkit.Receive(t, stalled)
			reg, err := naming.New(s.client, "/services").Register(t.Context(), naming.Instance{Name: "B", ID: "b1", Address: "10.0.0.7", Port: 80})
			require.NoError(t, err)
			defer reg.Close()
			resume()
			assert.Contains(t, p.rest(), "10.0.0.7")
		})
	}
}

func TestCounter(t *testing.T) {
	s := newShell(t)
	assert.Equal(t, "1\n", s.ok("counter", "add", "/n"))
	assert.Equal(t, "-4\n", s.ok("counter", "add", "/n", "--", "-5"))
	assert.Contains(t, s.fails(exitUsage, "counter", "add", "/n", "-5"), "after --")
	s.fails(exitUsage, "counter", "add", "/n", "1.5")
	s.fails(exitBadData, "counter", "get", "/n", "--int32")
	assert.Equal(t, "-4\n", s.ok("counter", "get", "/n"))
}

func TestQueue(t *testing.T) {
	s := newShell(t)
	s.fails(exitBusy, "queue", "take", "/q", "-w", "0")
	s.fails(exitBadData, "queue", "put", "/q")
	s.withStdin("\xff\x00"+hostile).ok("queue", "put", "/q")
	s.ok("queue", "put", "/q", hostile, "last")
	assert.Equal(t, "\xff\x00"+hostile, s.ok("queue", "take", "/q", "-w", "0"))
	assert.Equal(t, hostile, *decode[payload](t, s.ok("queue", "take", "/q", "--json")).Text)

	take := func(out *os.File) int {
		defer out.Close()
		cmd := s.command("queue", "take", "/q")
		cmd.Stdout = out
		return launch(t, cmd).Value(t)
	}
	unread, broken := pipe(t)
	unread.Close()
	assert.Equal(t, exitFailure, take(broken))
	assert.Equal(t, "1\n", s.ok("queue", "len", "/q"))

	file, err := os.Create(filepath.Join(t.TempDir(), "item"))
	require.NoError(t, err)
	assert.Zero(t, take(file))
	item, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	assert.Equal(t, "last", string(item))
	assert.Equal(t, "0\n", s.ok("queue", "len", "/q"))
}

func TestQueueLayoutFlags(t *testing.T) {
	s := newShell(t)
	s.ok("queue", "put", "/q", "item", "--lock-path", "/claims", "--priorities")
	s.fails(exitConflict, "queue", "take", "/q")
	require.NoError(t, queue.New(s.client, "/later", queue.WithDelays()).PutAt(t.Context(), time.Now().Add(time.Hour), nil))
	s.withEnv("DOCENT_TIMEOUT=1h").fails(exitBusy, "queue", "take", "/later", "--delays", "-w", "0")
	assert.Equal(t, "item", s.ok("queue", "take", "/q", "--lock-path", "/claims", "--priorities"))
}

func TestBarrier(t *testing.T) {
	s := newShell(t)
	s.ok("barrier", "wait", "/b", "-w", "0")
	s.ok("barrier", "set", "/b")
	s.fails(exitBusy, "barrier", "wait", "/b", "-w", "0")
	p := s.start("barrier", "wait", "/b")
	assert.Contains(t, p.note(), `waiting for the barrier "/b"`)
	require.False(t, p.exit.Returned())
	s.ok("barrier", "remove", "/b")
	assert.Zero(t, p.status())
	testkit.AwaitChildren(t, s.client, "/", 0)
}

func TestServiceUnderAPath(t *testing.T) {
	s := newShell(t)
	register := []string{"service", "register", "B", "--address", "10.0.0.7", "--port", "80", "--id", "b1", "--path"}
	assert.Contains(t, s.fails(exitUsage, append(register, "api/v 2/")...), `such as "/api/v%202"`)
	s.start(append(register, "/api/v%202")...).line()

	found, err := naming.New(s.client, "/services").Lookup(t.Context(), "B")
	require.NoError(t, err)
	assert.Equal(t, "/api/v%202", found[0].Path)
	assert.Regexp(t, `AVAILABLE +PATH +METADATA\nB +b1 +10.0.0.7 +80 +- +true +/api/v%202 +-\n`, s.ok("service", "list"))
	assert.Contains(t, s.start("service", "watch", "B", "--json").line(), `"path":"/api/v%202"`)
}

func TestServiceForSpring(t *testing.T) {
	s := newShell(t)
	s.start("service", "register", "B", "--address", "10.0.0.7", "--port", "80", "--spring").line()
	assert.Contains(t, string(decode[[]instance](t, s.ok("service", "list", "B", "--json"))[0].Payload), "org.springframework")
}
