//go:build !unix || aix

package tether

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
)

var errUnsupported = fmt.Errorf("%w on %s: use Linux or macOS, or name running servers in ZKTEST_SERVERS",
	errors.ErrUnsupported, runtime.GOOS)

// A Process is a member of a Group. On this system NewGroup fails, so there is none.
type Process struct{ pid int }

func startInGroup(*exec.Cmd, int) error { return errUnsupported }

func (*Process) Exited() bool  { return true }
func (*Process) Kill()         {}
func (*Process) Freeze() error { return errUnsupported }
func (*Process) Thaw() error   { return errUnsupported }
func (*Process) Frozen() bool  { return false }
