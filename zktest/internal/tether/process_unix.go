//go:build unix && !aix

package tether

import (
	"errors"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// A Process is a member of a Group. Only its methods reap it, so its id cannot
// pass to another process while they may still signal it.
type Process struct {
	pid int

	mu     sync.Mutex
	frozen bool
	reaped bool
}

// startInGroup starts cmd in the process group pgid, or in a new one if that is 0.
func startInGroup(cmd *exec.Cmd, pgid int) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: pgid}
	return cmd.Start()
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.reaped {
		p.wait(syscall.WNOHANG)
	}
	return p.reaped
}

// Kill returns once the process has ended.
func (p *Process) Kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.signal(syscall.SIGKILL) == nil {
		p.wait(0)
	}
}

// Freeze returns once every thread of the process has stopped.
func (p *Process) Freeze() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.signal(syscall.SIGSTOP); err != nil || p.frozen {
		return err
	}
	p.wait(syscall.WUNTRACED)
	if p.reaped {
		return os.ErrProcessDone
	}
	p.frozen = true
	return nil
}

// Thaw lets a frozen process run again.
func (p *Process) Thaw() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozen = false
	return p.signal(syscall.SIGCONT)
}

// Frozen reports whether the process is between Freeze and Thaw.
func (p *Process) Frozen() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.frozen
}

func (p *Process) signal(sig syscall.Signal) error {
	if p.reaped {
		return os.ErrProcessDone
	}
	return syscall.Kill(p.pid, sig)
}

func (p *Process) wait(options int) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(p.pid, &status, options, nil)
		if !errors.Is(err, syscall.EINTR) {
			p.reaped = err != nil || pid == p.pid && (status.Exited() || status.Signaled())
			return
		}
	}
}
