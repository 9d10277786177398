//go:build !linux && !darwin

package procgroup

import (
	"context"
	"errors"
	"os"
	"syscall"
)

// Supported reports whether Run works on this system.
const Supported = false

// ByName has the signals that a user may choose to send.
var ByName = map[string]os.Signal{"TERM": syscall.SIGTERM}

// Init does nothing on this system.
func Init() {}

// Run fails on this system.
func (Command) Run(context.Context) (int, error) { return 0, errors.ErrUnsupported }
