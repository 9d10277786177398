package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

// A terminal is the user's side of a pseudo-terminal.
type terminal struct {
	t      *testing.T
	keys   *os.File
	screen *bufio.Reader
	exit   *testkit.Future[int]
}

// atTerminal runs a script, in which $0 is docent, in a session of its own.
func (s shell) atTerminal(script string) *terminal {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(s.t, err)
	var number uint32
	for _, request := range []uintptr{syscall.TIOCSPTLCK, syscall.TIOCGPTN} { // unlock, then name
		_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, master.Fd(), request, uintptr(unsafe.Pointer(&number)))
		require.Zero(s.t, errno)
	}
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(s.t, err)
	defer tty.Close()
	s.t.Cleanup(func() { master.Close() })

	cmd := exec.CommandContext(testkit.Context(s.t), "sh", "-c", script, s.command().Path)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.env, tty, tty, tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	return &terminal{s.t, master, bufio.NewReader(master), launch(s.t, cmd)}
}

func (term *terminal) press(keys string) {
	_, err := term.keys.WriteString(keys)
	require.NoError(term.t, err)
}

// await returns what appears up to and including text.
func (term *terminal) await(text string) string {
	term.t.Helper()
	return testkit.Go(func() (string, error) {
		var seen []byte
		for !strings.HasSuffix(string(seen), text) {
			b, err := term.screen.ReadByte()
			if err != nil {
				return "", fmt.Errorf("no %q in %q: %w", text, seen, err)
			}
			seen = append(seen, b)
		}
		return string(seen), nil
	}).Value(term.t)
}

func TestRunLendsTheTerminal(t *testing.T) {
	for name, pipeline := range map[string]string{"at the start": "", "on demand": "| cat"} {
		t.Run(name, func(t *testing.T) {
			term := newShell(t).atTerminal(
				`"$0" lock run /l -- sh -c 'read a; echo "got $a"; read a; echo "got $a"' ` + pipeline + `; read b; echo "then $b"`)
			term.press("one\n")
			term.await("got one")
			term.press("\x1atwo\n") // Ctrl-Z must not leave it stopped
			term.await("got two")
			term.press("three\n")
			term.await("then three")
		})
	}
}

func TestCtrlCReachesTheCommand(t *testing.T) {
	term := newShell(t).atTerminal(`"$0" lock run /l -- cat; echo "status $?"`)
	term.press("ready\n")
	term.await("ready\r\nready") // the echo, and then cat
	term.press("\x03")
	term.await("status 130")
}

func TestWhatTheCommandLeavesCanUseTheTerminal(t *testing.T) {
	term := newShell(t).atTerminal(`"$0" lock run /l -- sh -c 'exec 3<&0; (for i in 1 2 3; do read a <&3; echo "got $a"; done) &'; echo "status $?"`)
	term.await("process group")
	term.press("one\ntwo\n")
	term.await("got two")
	term.press("\x1athree\n") // Ctrl-Z must not leave it stopped
	term.await("got three")
	term.await("status 0")
}

func TestCtrlCCutsShortWhatTheCommandLeaves(t *testing.T) {
	// Unlike a job in the background, a process substitution does not ignore SIGINT.
	term := newShell(t).atTerminal(`trap : INT; "$0" lock run /l -- bash -c ': <(sleep 300)'; echo "status $?"`)
	term.await("process group")
	term.press("\x03")
	term.await("status 130")
}

func TestBreakDeletesOnlyWhomItShowed(t *testing.T) {
	s := newShell(t)
	first := s.ticket("/l/_c_1-lock-", "first")
	s.ticket("/l/_c_2-lock-", "second")
	term := s.atTerminal(`for i in 1 2 3; do "$0" lock break /l; echo "status $?"; done`)

	assert.Contains(t, term.await("[y/N]"), "first")
	term.press("\n")
	term.await("status 1")

	assert.Contains(t, term.await("[y/N]"), "first")
	require.NoError(t, s.client.Delete(t.Context(), first, 0))
	term.press("y\n")
	term.await("status 66")

	assert.Contains(t, term.await("[y/N]"), "second")
	term.press("y\n")
	term.await("status 0")
	testkit.AwaitChildren(t, s.client, "/l", 0)
}

func TestPayloadsAreEscapedAtATerminal(t *testing.T) {
	s := newShell(t)
	s.withStdin(hostile).ok("config", "put", "/c", "--format", "raw")
	s.ok("queue", "put", "/q", hostile)
	screen := s.atTerminal(`"$0" config get /c; "$0" queue peek /q; "$0" queue take /q; "$0" get /c; echo end`).await("end")
	assertHarmless(t, screen)
	assert.Equal(t, 4, strings.Count(screen, `a\x1b]0;x\a`))
}

func TestRmAsksAndSparesAHolderThatItDidNotShow(t *testing.T) {
	s := newShell(t)
	s.ticket("/t/l/_c_1-lock-", hostile)
	term := s.atTerminal(`for i in 1 2 3; do "$0" rm /t; echo "status $?"; done`)

	question := term.await("[y/N]")
	assertHarmless(t, question)
	assert.Contains(t, question, "own 1 znode in this tree")
	assert.Contains(t, question, `"/t" and the 2 znodes below it`)
	term.press("n\n")
	term.await("status 1")

	term.await("[y/N]")
	s.ticket("/t/m/_c_2-lock-", "latecomer")
	term.press("y\n")
	term.await("status 73")

	assert.Contains(t, term.await("[y/N]"), "latecomer")
	term.press("y\n")
	term.await("status 0")
	testkit.AwaitChildren(t, s.client, "/", 0)
}

func TestLongWorkShowsProgressAtATerminal(t *testing.T) {
	s := newShell(t)
	testkit.Create(t, s.client, "/t/a", client.WithParents())
	proxy := zktest.NewProxy(t, s.connect)
	_, resume := proxy.Stall(zktest.Is(zktest.OpMulti))
	term := s.withEnv("DOCENT_SERVERS=" + proxy.ConnectString()).atTerminal(`"$0" rm /t --yes`)
	term.await("\rdeleting znodes: 0 of 2")
	resume()
	term.await(" \rdocent: deleted 2 znodes")
}

func TestRmSparesALatecomerThatItMayNotRead(t *testing.T) {
	s := newShell(t)
	testkit.Create(t, s.client, "/t/old", client.WithParents())
	term := s.atTerminal(`for i in 1 2; do "$0" rm /t; echo "status $?."; done`)
	term.await("[y/N]")
	testkit.Create(t, s.client, "/t/holder", client.WithMode(client.Ephemeral), annsAlone)
	term.press("y\n")
	term.await("status ")
	require.Equal(t, "73.", term.await("."))

	assert.Contains(t, term.await("[y/N]"), "You may not read 1 znode")
	term.press("y\n")
	term.await("status 0")
}
