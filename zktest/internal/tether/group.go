// Package tether runs processes that cannot outlive their parent.
package tether

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A Group is a temporary directory and the processes that work in it. All of
// it goes on Close, or when this process ends in any way. It runs no goroutine.
//
// Two shells see to that, each waiting for the end of a pipe. The killer's pipe
// is held by this process alone. The sweeper's is held by every member too, so
// the directory is removed only when nobody can write to it any more.
type Group struct {
	Dir string

	killer, sweeper *watcher
}

// NewGroup makes an empty group.
func NewGroup() (*Group, error) {
	tmp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	g := &Group{Dir: filepath.Join(tmp, "zktest-"+strings.ToLower(rand.Text()[:12]))}
	if g.sweeper, err = startWatcher(`rm -rf -- "$1"`, g.Dir); err != nil {
		return nil, err
	}
	if g.killer, err = startWatcher(`kill -s KILL 0`); err != nil {
		return nil, errors.Join(err, g.sweeper.trigger())
	}
	if err := os.Mkdir(g.Dir, 0o700); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// Start starts cmd as a member. Its standard streams must be files or nil.
// The caller must Kill the process in the end, to reap it.
func (g *Group) Start(cmd *exec.Cmd) (*Process, error) {
	cmd.ExtraFiles = append(cmd.ExtraFiles, g.sweeper.pipe)
	if err := startInGroup(cmd, g.killer.cmd.Process.Pid); err != nil {
		return nil, err
	}
	p := &Process{pid: cmd.Process.Pid}
	return p, cmd.Process.Release()
}

// Close kills the members and removes the directory.
func (g *Group) Close() {
	_ = g.killer.trigger() // It dies by its own signal.
	_ = g.sweeper.trigger()
}

// A watcher is a shell that runs a script when its pipe closes. It leads a
// process group of its own, out of reach of the terminal's Ctrl-C.
type watcher struct {
	cmd  *exec.Cmd
	pipe *os.File
}

func startWatcher(script string, args ...string) (*watcher, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	// The system sends HUP to an orphaned group that has a frozen member.
	script = `trap '' HUP INT TERM; read -r _; ` + script
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "zktest"}, args...)...)
	cmd.Stdin = r
	if err := startInGroup(cmd, 0); err != nil {
		_ = w.Close()
		return nil, fmt.Errorf("start a supervisor: %w", err)
	}
	return &watcher{cmd: cmd, pipe: w}, nil
}

func (w *watcher) trigger() error {
	return errors.Join(w.pipe.Close(), w.cmd.Wait())
}

// LogTail returns the last lines of a process's log, for an error message.
func LogTail(path string) string {
	const keep = 40
	log, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
