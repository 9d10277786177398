//go:build linux || darwin

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/cmd/docent/internal/procgroup"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

// The test binary is also the program under test, so the race detector sees both.
func TestMain(m *testing.M) {
	procgroup.Init()
	if os.Getenv("TEST_AS_DOCENT") != "" {
		main()
	}
	testkit.Main(m)
}

// hostile would retitle a terminal, clear it and turn its text round.
const hostile = "a\x1b]0;x\x07\u009b2J\u202e\x7f\nb"

func assertHarmless(t *testing.T, text string) {
	t.Helper()
	assert.False(t, strings.ContainsAny(text, "\x1b\x07\u009b\u202e\x7f"), "%q", text)
}

// A shell starts docent on a tree of its own.
type shell struct {
	t       *testing.T
	connect string
	client  *client.Client
	env     []string
	stdin   string
}

func newShell(t *testing.T) shell {
	t.Parallel()
	connect := zktest.Chroot(t)
	return shell{t: t, connect: connect, client: zktest.Connect(t, connect), env: []string{
		"TEST_AS_DOCENT=1", "GORACE=atexit_sleep_ms=0", "PATH=" + os.Getenv("PATH"),
		"DOCENT_SERVERS=" + connect, "DOCENT_TIMEOUT=" + testkit.Patience.String(),
	}}
}

func (s shell) withEnv(entries ...string) shell {
	s.env = append(append([]string{}, s.env...), entries...)
	return s
}

func (s shell) withStdin(text string) shell {
	s.stdin = text
	return s
}

func (s shell) command(args ...string) *exec.Cmd {
	program, err := os.Executable()
	require.NoError(s.t, err)
	cmd := exec.CommandContext(testkit.Context(s.t), program, args...)
	cmd.Env = s.env
	return cmd
}

func (s shell) run(args ...string) (status int, stdout, stderr string) {
	s.t.Helper()
	var out, errs bytes.Buffer
	cmd := s.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(s.stdin), &out, &errs
	require.NoError(s.t, cmd.Start())
	_ = cmd.Wait() // the status says it all
	return cmd.ProcessState.ExitCode(), out.String(), errs.String()
}

// ok returns the output of a command that must succeed.
func (s shell) ok(args ...string) string {
	s.t.Helper()
	status, stdout, stderr := s.run(args...)
	require.Zero(s.t, status, stderr)
	return stdout
}

// fails returns the one line with which a command must fail.
func (s shell) fails(want int, args ...string) string {
	s.t.Helper()
	status, stdout, stderr := s.run(append([]string{"--quiet"}, args...)...)
	assert.Equal(s.t, want, status, "%q: %s", args, stderr)
	assert.Empty(s.t, stdout)
	assert.Regexp(s.t, `^docent: .+\n$`, stderr)
	assertHarmless(s.t, stderr)
	return stderr
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	assertHarmless(t, text)
	require.NoError(t, json.Unmarshal([]byte(text), &v), text)
	return v
}

// A process is a docent that runs beside the test.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr *bufio.Reader
	exit           *testkit.Future[int]
}

func (s shell) start(args ...string) *process {
	s.t.Helper()
	cmd := s.command(args...)
	stdin, err := cmd.StdinPipe()
	require.NoError(s.t, err)
	// Unlike those of StdoutPipe, these stay open for as long as any descendant lives.
	stdout, stdoutEnd := pipe(s.t)
	stderr, stderrEnd := pipe(s.t)
	defer stdoutEnd.Close()
	defer stderrEnd.Close()
	cmd.Stdout, cmd.Stderr = stdoutEnd, stderrEnd
	return &process{s.t, cmd, stdin, bufio.NewReader(stdout), bufio.NewReader(stderr), launch(s.t, cmd)}
}

func launch(t *testing.T, cmd *exec.Cmd) *testkit.Future[int] {
	require.NoError(t, cmd.Start())
	exit := testkit.Go(func() (int, error) {
		_ = cmd.Wait() // the status says it all
		return cmd.ProcessState.ExitCode(), nil
	})
	t.Cleanup(func() { exit.Value(t) }) // the test's context has killed it
	return exit
}

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { r.Close() })
	return r, w
}

func readLine(t *testing.T, r *bufio.Reader) string {
	t.Helper()
	return strings.TrimSpace(testkit.Go(func() (string, error) { return r.ReadString('\n') }).Value(t))
}

func (p *process) line() string { return readLine(p.t, p.stdout) }
func (p *process) note() string { return readLine(p.t, p.stderr) }
func (p *process) status() int  { return p.exit.Value(p.t) }

// rest returns the remaining output, once every process that could write it is gone.
func (p *process) rest() string {
	return string(testkit.Go(func() ([]byte, error) { return io.ReadAll(p.stdout) }).Value(p.t))
}

func (p *process) signal(sig os.Signal) { require.NoError(p.t, p.cmd.Process.Signal(sig)) }
