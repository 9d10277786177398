//go:build linux || darwin

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/rwlock"
	"github.com/zkdocent/docent/zktest"
)

// locked is the command line that runs a script under the lock at /l.
func locked(script string, flags ...string) []string {
	return slices.Concat([]string{"lock", "run", "/l"}, flags, []string{"--", "sh", "-c", script})
}

// holding starts a holder that lasts until its standard input is closed.
func (s shell) holding(flags ...string) *process {
	p := s.start(locked("echo held; cat", flags...)...)
	require.Equal(s.t, "held", p.line())
	return p
}

// stubborn leaves a child that ignores SIGTERM, and which prints the group's number.
const stubborn = `(trap '' TERM; echo $$; exec sleep 300) & `

func (p *process) group() int {
	group, err := strconv.Atoi(p.line())
	require.NoError(p.t, err)
	return group
}

// successor queues for /l, and says whether the group still existed at its grant.
func (s shell) successor(group int) *testkit.Future[bool] {
	overlap := testkit.Go(func() (bool, error) {
		hold, err := lock.New(s.client, "/l").Acquire(testkit.Context(s.t))
		if err != nil {
			return false, err
		}
		return syscall.Kill(-group, 0) == nil, hold.Release()
	})
	testkit.AwaitChildren(s.t, s.client, "/l", 2)
	return overlap
}

func TestRunPassesArgumentsInputAndStatus(t *testing.T) {
	s := newShell(t)
	assert.Equal(t, "$HOME; *|--json|", s.ok("lock", "run", "/l", "--", "printf", "%s|", "$HOME; *", "--json"))
	status, stdout, stderr := s.withStdin("in\x00put").run(locked("cat; exit 3")...)
	assert.Equal(t, []any{3, "in\x00put", ""}, []any{status, stdout, stderr})
	status, _, _ = s.run(locked("kill -KILL $$")...)
	assert.Equal(t, 137, status)

	garbage := filepath.Join(t.TempDir(), "garbage")
	require.NoError(t, os.WriteFile(garbage, []byte{0}, 0o700))
	s.fails(exitCannotRun, "lock", "run", "/l", "--", garbage)
	s.fails(exitNoCommand, "lock", "run", "/l", "--", garbage+"-missing")
	testkit.AwaitChildren(t, s.client, "/l", 0)
}

func TestRunKeepsInheritedDescriptors(t *testing.T) {
	s := newShell(t)
	r, w := pipe(t)
	fmt.Fprint(w, "third")
	w.Close()
	cmd := s.command(locked("cat <&3")...)
	cmd.ExtraFiles = []*os.File{r}
	out, err := cmd.Output()
	require.NoError(t, err)
	assert.Equal(t, "third", string(out))
}

func TestRunEnvironment(t *testing.T) {
	s := newShell(t).withEnv("DOCENT_AUTH=ann:secret", "DOCENT_TOKEN=outer")
	const script = `echo "$DOCENT_PATH $DOCENT_TOKEN ${DOCENT_AUTH-none}"; cat`
	p := s.start(locked(script)...)
	line := p.line()
	contenders, err := lock.New(s.client, "/l").Contenders(t.Context())
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("/l %d none", contenders[0].Token), line)
	p.stdin.Close()
	assert.Contains(t, s.ok(locked(script, "--pass-auth")...), "ann:secret")
}

func TestRunWaitsAndSaysForWhom(t *testing.T) {
	s := newShell(t)
	hold, err := lock.New(s.client, "/l", lock.WithLabel(hostile)).Acquire(t.Context())
	require.NoError(t, err)
	s.fails(exitBusy, locked("echo ran", "--wait", "0")...)
	s.fails(exitBusy, locked("echo ran", "--wait", "0.1", "--shared")...)

	waiter, quitter := s.start(locked("echo ran")...), s.start(locked("echo ran")...)
	note := waiter.note()
	assert.Contains(t, note, fmt.Sprint("pid ", os.Getpid()))
	assertHarmless(t, note)
	quitter.note()
	quitter.signal(syscall.SIGTERM)
	assert.Equal(t, 143, quitter.status())
	assert.Empty(t, quitter.rest())

	require.NoError(t, hold.Release())
	assert.Equal(t, "ran\n", waiter.rest())
	assert.Zero(t, waiter.status())
}

func TestSharedHoldersExcludeOnlyOthers(t *testing.T) {
	s := newShell(t)
	first, second := s.holding("--shared"), s.holding("--shared")
	s.fails(exitBusy, locked("true", "-w", "0")...)
	_, err := lock.New(s.client, "/l").TryAcquire(t.Context())
	require.ErrorIs(t, err, lock.ErrHeld)

	mutex := testkit.Go(func() (*lock.Hold, error) { return lock.New(s.client, "/l").Acquire(testkit.Context(t)) })
	testkit.AwaitChildren(t, s.client, "/l", 3)
	second.stdin.Close() // the mutex's predecessor, but not the last holder
	require.Zero(t, second.status())
	s.fails(exitBusy, locked("true", "-w", "0", "--shared")...) // it may not overtake
	require.False(t, mutex.Returned())
	first.stdin.Close()
	require.NoError(t, mutex.Value(t).Release())
}

func TestRunOnAReadWriteLock(t *testing.T) {
	s := newShell(t)
	_, err := rwlock.New(s.client, "/l").Read().Acquire(t.Context())
	require.NoError(t, err)
	assert.Contains(t, s.fails(exitConflict, locked("true", "--shared")...), "--rwlock")
	s.ok(locked("true", "--rwlock", "--shared", "-w", "0")...)
	s.fails(exitBusy, locked("true", "--rwlock", "-w", "0")...)
}

func TestRunPassesSignalsOn(t *testing.T) {
	s := newShell(t)
	p := s.start(locked(`trap 'echo usr1' USR1; trap 'exit 7' TERM; echo ready; while :; do sleep 0.05; done`)...)
	require.Equal(t, "ready", p.line())
	p.signal(syscall.SIGUSR1)
	assert.Equal(t, "usr1", p.line())
	p.signal(syscall.SIGTERM)
	assert.Equal(t, 7, p.status())
}

// lingering ends at once. It leaves a child that copies standard input to standard output.
const lingering = `exec 3<&0; cat <&3 & echo $$; `

func TestRunKeepsTheLockUntilTheGroupIsGone(t *testing.T) {
	s := newShell(t)
	p := s.start(locked(lingering + "exit 3")...)
	group := p.group()
	overlap := s.successor(group)
	note := p.awaitNote(fmt.Sprint("process group ", group))
	if runtime.GOOS == "linux" {
		assert.Regexp(t, `: (cat|sh) \(pid \d+\)$`, note) // On a busy machine the child may not have become cat yet.
	}
	fmt.Fprintln(p.stdin, "still at work")
	assert.Equal(t, "still at work", p.line())
	p.stdin.Close()
	assert.False(t, overlap.Value(t))
	assert.Equal(t, 3, p.status())
}

func TestRunLetsAProcessSubstitutionFinish(t *testing.T) {
	s := newShell(t)
	archive := filepath.Join(t.TempDir(), "archive.gz")
	const script = `seq 1000 | tee >(sleep 0.2; gzip > "$0") > /dev/null`
	s.ok("lock", "run", "/l", "--", "bash", "-c", script, archive)
	assert.Equal(t, "1000\n", s.ok("lock", "run", "/l", "--", "sh", "-c", `gzip -dc "$0" | tail -n 1`, archive))
}

func TestLeadersWaitForTheGroupToo(t *testing.T) {
	for _, command := range [][]string{{"elect", "run", "/e"}, {"schedule", "run", "/s", "--every", "1s"}} {
		t.Run(command[0], func(t *testing.T) {
			p := newShell(t).start(append(command, "--", "sh", "-c", lingering)...)
			group := p.group()
			p.awaitNote(fmt.Sprint("process group ", group))
			fmt.Fprintln(p.stdin, "still at work")
			assert.Equal(t, "still at work", p.line())
		})
	}
}

func TestAGroupThatIsCutShortIsNoSuccess(t *testing.T) {
	for name, c := range map[string]struct {
		stop   func(shell, *process)
		status int
	}{
		"signal":     {func(_ shell, p *process) { p.signal(syscall.SIGTERM) }, 143},
		"revocation": {func(s shell, _ *process) { s.ok("lock", "revoke", "/l") }, 143},
		"loss":       {func(s shell, _ *process) { s.ok("lock", "break", "/l", "--yes") }, exitLost},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			p := s.start(locked("sleep 300 &")...)
			p.awaitNote("process group")
			c.stop(s, p)
			assert.Equal(t, c.status, p.status())
			assert.Empty(t, p.rest())
		})
	}
}

// awaitNote passes over earlier notes, such as the one that a slow grant causes.
func (p *process) awaitNote(text string) string {
	for {
		note := p.note()
		if strings.Contains(note, text) {
			return note
		}
	}
}

func TestLossEndsTheGroupBeforeTheNextHold(t *testing.T) {
	s := newShell(t)
	proxy := zktest.NewProxy(t, s.connect)
	p := s.start(locked(stubborn+`trap 'echo term' TERM; echo $$; while :; do wait; done`,
		"--servers", proxy.ConnectString(), "--session-timeout", "6s")...)
	p.group() // both have set their traps once both have printed
	overlap := s.successor(p.group())
	proxy.BlackHole(zktest.Both)
	assert.False(t, overlap.Value(t))
	assert.Equal(t, "term\n", p.rest())
	assert.Equal(t, exitLost, p.status())
	assert.Contains(t, p.note(), "status 137")
}

func TestNothingOutlivesAKilledDocent(t *testing.T) {
	s := newShell(t)
	p := s.start(locked(stubborn + "wait")...)
	p.group()
	p.signal(syscall.SIGKILL)
	assert.Empty(t, p.rest())
}

func TestElect(t *testing.T) {
	s := newShell(t)
	elect := func(flags ...string) []string {
		return slices.Concat([]string{"elect", "run", "/e"}, flags, []string{"--", "sh", "-c", "echo $DOCENT_TOKEN; cat"})
	}
	first := s.start(elect("--id", hostile, "-w", "0")...)
	token := first.line()
	s.fails(exitBusy, elect("-w", "0")...)
	s.fails(exitConflict, elect("--selector")...)
	second := s.start(elect("--id", "second")...)
	assert.Contains(t, second.note(), "led by")

	candidates := decode[[]candidate](t, s.ok("elect", "show", "/e", "--json"))
	require.Len(t, candidates, 2)
	assert.Equal(t, []any{true, hostile, token}, []any{candidates[0].Leads, candidates[0].ID, fmt.Sprint(candidates[0].Token)})
	assert.False(t, candidates[1].Leads)
	first.stdin.Close()
	assert.Equal(t, fmt.Sprint(candidates[1].Token), second.line())

	s.holding() // a mutex has the selector's znodes
	assert.Contains(t, s.ok("elect", "show", "/l"), "leads")
}
