//go:build linux || darwin

package procgroup

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
)

// Two copies of this program help, and know their job by their name. They share
// a pipe, the lifeline. The launcher writes its pid there and becomes the
// command. The watcher kills that group if the lifeline closes with no further
// word, so there is no moment at which the command runs unwatched.
//
// The names do not contain the program's, so that killing it by name spares them.
const (
	watcherName  = "group-watcher"
	launcherName = "group-launcher"
)

// Init must come first in main. It does not return in a helper process.
func Init() {
	switch os.Args[0] {
	case watcherName:
		watch()
		os.Exit(0)
	case launcherName:
		err := launch(os.Args[1], os.Args[2], os.Args[3:])
		fmt.Fprintf(os.Stderr, "docent: cannot run %q: %v\n", os.Args[2], err)
		os.Exit(126) // as a shell does
	}
}

func watch() {
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	var (
		group     int
		dismissal string
	)
	if words, _ := fmt.Fscan(os.Stdin, &group, &dismissal); words == 1 && group > 1 {
		_ = syscall.Kill(-group, syscall.SIGKILL) // it may have gone by itself
	}
}

func launch(lifeline, path string, args []string) error {
	fd, err := strconv.Atoi(lifeline)
	if err != nil {
		return err
	}
	if _, err := syscall.Write(fd, fmt.Appendln(nil, os.Getpid())); err != nil {
		return err
	}
	syscall.CloseOnExec(fd)
	return syscall.Exec(path, args, os.Environ()) //nolint:gosec // running the user's command is the point
}

// A watcher is the parent's side of that helper.
type watcher struct {
	process  *exec.Cmd
	lifeline *os.File
}

func startWatcher(program string, env []string) (*watcher, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	process := &exec.Cmd{
		Path: program, Args: []string{watcherName}, Env: env, Stdin: r,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // out of reach of what kills our group
	}
	if err := process.Start(); err != nil {
		w.Close()
		return nil, err
	}
	return &watcher{process, w}, nil
}

// launch starts the command as the leader of a new group, and returns its pid.
func (w *watcher) launch(c Command, attr *syscall.SysProcAttr) (int, error) {
	// A duplicate is inherited under its own number. ExtraFiles would replace a
	// descriptor 3 that the user meant for the command.
	fd, err := syscall.Dup(int(w.lifeline.Fd()))
	if err != nil {
		return 0, err
	}
	defer syscall.Close(fd)
	launcher := &exec.Cmd{
		Path: w.process.Path, Args: append([]string{launcherName, strconv.Itoa(fd), c.Path}, c.Args...), Env: c.Env,
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, SysProcAttr: attr,
	}
	if err := launcher.Start(); err != nil {
		return 0, err
	}
	defer launcher.Process.Release() //nolint:errcheck // the group reaps it
	return launcher.Process.Pid, nil
}

// dismiss keeps the watcher from killing a later group with the same number.
// Errors only say that it has gone already.
func (w *watcher) dismiss() {
	_, _ = w.lifeline.WriteString("dismissed\n")
	w.lifeline.Close()
	_ = w.process.Wait()
}
