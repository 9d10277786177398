//go:build (linux || darwin) && peers

package main

import (
	"bufio"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/queue"
)

// fullPipe returns a pipe on which every write blocks.
func fullPipe(t *testing.T) *os.File {
	_, w := pipe(t)
	t.Cleanup(func() { w.Close() })
	fd := int(w.Fd())
	require.NoError(t, syscall.SetNonblock(fd, true))
	for _, size := range []int{4096, 1} {
		var err error
		for err == nil {
			_, err = syscall.Write(fd, make([]byte, size))
		}
		require.ErrorIs(t, err, syscall.EAGAIN)
	}
	require.NoError(t, syscall.SetNonblock(fd, false))
	return w
}

// startMuted starts a docent whose standard error is full.
func (s shell) startMuted(args ...string) *process {
	cmd := s.command(args...)
	stdout, stdoutEnd := pipe(s.t)
	defer stdoutEnd.Close()
	cmd.Stdout, cmd.Stderr = stdoutEnd, fullPipe(s.t)
	return &process{t: s.t, cmd: cmd, stdout: bufio.NewReader(stdout), exit: launch(s.t, cmd)}
}

func TestFullStandardErrorHoldsNothingUp(t *testing.T) {
	t.Parallel()
	// behind starts a waiter, and returns once its note is due.
	behind := func(s shell, flags ...string) (*lock.Hold, *process) {
		hold, err := lock.New(s.client, "/l").Acquire(s.t.Context())
		require.NoError(s.t, err)
		p := s.startMuted(locked("echo ran", flags...)...)
		testkit.AwaitChildren(s.t, s.client, "/l", 2)
		s.start(locked("true")...).note() // it started later, so its note is due later
		return hold, p
	}
	for name, flags := range map[string][]string{"notes": nil, "log": {"--verbose"}} {
		t.Run(name+" and a grant", func(t *testing.T) {
			hold, p := behind(newShell(t), flags...)
			require.NoError(t, hold.Release())
			assert.Equal(t, "ran", p.line())
			assert.Zero(t, p.status())
		})
		t.Run(name+" and a signal", func(t *testing.T) {
			_, p := behind(newShell(t), flags...)
			p.signal(syscall.SIGTERM)
			assert.Equal(t, 143, p.status())
		})
		t.Run(name+" and a limit", func(t *testing.T) {
			s := newShell(t)
			s.holding()
			assert.Equal(t, exitBusy, s.startMuted(locked("echo ran", append(flags, "--wait", "1.5")...)...).status())
			testkit.AwaitChildren(t, s.client, "/l", 1)
		})
	}
}

func TestSignalEndsACommandWhoseOutputIsBlocked(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", 100_000) // more than a pipe holds
	for line, want := range map[string]int{
		"config get /c": 143, "config get /c --json": 143, "config watch /c": 0, "queue take /q": 143,
		"lock show /l": 143, "lock revoke /l": 143, "lock break /l --yes": 143, "elect show /l": 143,
		"service list": 143, "service watch B": 0, "service register C --address h --port 1 --meta k=LARGE": 0,
	} {
		t.Run(line, func(t *testing.T) {
			s := newShell(t)
			_, err := s.client.Create(t.Context(), "/c", []byte(large))
			require.NoError(t, err)
			require.NoError(t, queue.New(s.client, "/q").Put(t.Context(), []byte(large)))
			s.ticket("/l/_c_1-lock-", large)
			reg, err := naming.New(s.client, "/services").Register(t.Context(),
				naming.Instance{Name: "B", Address: "h", Port: 1, Metadata: map[string]string{"k": large}})
			require.NoError(t, err)
			defer reg.Close()

			p := s.startMuted(strings.Fields(strings.ReplaceAll(line, "LARGE", large))...)
			testkit.Go(p.stdout.ReadByte).Value(t)
			p.signal(syscall.SIGTERM)
			assert.Equal(t, want, p.status())
		})
	}
}
