//go:build linux || darwin

package procgroup

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Supported reports whether Run works on this system.
const Supported = true

// ByName has the signals that a user may choose to send.
var ByName = map[string]os.Signal{
	"TERM": syscall.SIGTERM, "INT": syscall.SIGINT, "HUP": syscall.SIGHUP,
	"QUIT": syscall.SIGQUIT, "USR1": syscall.SIGUSR1, "USR2": syscall.SIGUSR2,
}

// pollInterval is for what no signal announces: that the last member has gone,
// or that a shell has moved this process to the foreground.
const pollInterval = 20 * time.Millisecond

// Run returns the command's exit status, as a shell would give it, once the whole
// group is gone. When ctx ends or the command exits, what is left of the group
// is terminated and then killed.
func (c Command) Run(ctx context.Context) (status int, _ error) {
	program, err := self()
	if err != nil {
		return 0, err
	}
	if err := adoptOrphans(); err != nil {
		return 0, os.NewSyscallError("prctl", err)
	}
	w, err := startWatcher(program, c.Env)
	if err != nil {
		return 0, err
	}
	defer w.dismiss()

	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	defer signal.Stop(children)
	signal.Notify(c.Signals, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH)
	// If this process were stopped, it could not stop the command in time. Until
	// the launch the signals are caught, since a command would inherit ignoring them.
	stops := []os.Signal{syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU}
	signal.Notify(make(chan os.Signal, 1), stops...)
	id, err := w.launch(c, &syscall.SysProcAttr{Setpgid: true, Foreground: interactive(), Ctty: syscall.Stdin})
	signal.Ignore(stops...)
	if err != nil {
		return 0, err
	}
	defer passTerminal(id, syscall.Getpgrp())

	g := &group{Command: c, id: id}
	g.supervise(ctx.Done(), children)
	return g.status, nil
}

// A group is a Command that has started. One goroutine uses it.
type group struct {
	Command
	id            int // also the command's pid
	exited        bool
	status        int
	wantsTerminal bool
	kill          <-chan time.Time // set once it has been terminated
}

// supervise does nothing that can block, such as writing a message.
func (g *group) supervise(end <-chan struct{}, children <-chan os.Signal) {
	for {
		var poll <-chan time.Time
		if g.exited || g.wantsTerminal {
			poll = time.After(pollInterval)
		}
		select {
		case sig := <-g.Signals:
			g.signal(sig.(syscall.Signal))
			g.signal(syscall.SIGCONT) // or a stopped process would not act on it
		case <-end:
			end = nil
			g.terminate()
		case <-g.kill:
			g.signal(syscall.SIGKILL)
		case <-children:
		case <-poll:
		}
		g.reap()
		switch {
		case g.exited && errors.Is(syscall.Kill(-g.id, 0), syscall.ESRCH):
			return
		case g.exited:
			g.terminate()
		case g.wantsTerminal && passTerminal(syscall.Getpgrp(), g.id):
			g.wantsTerminal = false
			g.signal(syscall.SIGCONT)
		}
	}
}

func (g *group) terminate() {
	if g.kill == nil {
		g.kill = time.After(g.Grace())
		g.signal(syscall.SIGTERM)
		g.signal(syscall.SIGCONT)
	}
}

// signal has no use for an error: supervise waits for a member that it may not kill.
func (g *group) signal(sig syscall.Signal) { _ = syscall.Kill(-g.id, sig) }

func (g *group) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED, nil)
		switch {
		case err != nil || pid == 0:
			return
		case pid != g.id: // an adopted orphan
		case status.Exited():
			g.exited, g.status = true, status.ExitStatus()
		case status.Signaled():
			g.exited, g.status = true, 128+int(status.Signal())
		case status.StopSignal() == syscall.SIGTSTP: // no shell would take the terminal back
			g.signal(syscall.SIGCONT)
		case status.StopSignal() == syscall.SIGTTIN, status.StopSignal() == syscall.SIGTTOU:
			g.wantsTerminal = true
		}
	}
}
