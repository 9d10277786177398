//go:build linux || darwin

package procgroup

import (
	"os"
	"syscall"
	"unsafe"
)

// foreground returns the group that may read f, or 0 unless f is this process's
// controlling terminal.
func foreground(f *os.File) int {
	var group int32
	groupIoctl(f, syscall.TIOCGPGRP, &group)
	return int(group)
}

// passTerminal moves the terminal between two groups, if the first has it.
func passTerminal(from, to int) bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	group := int32(to)
	return foreground(tty) == from && groupIoctl(tty, syscall.TIOCSPGRP, &group)
}

func groupIoctl(f *os.File, request uintptr, group *int32) (ok bool) {
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, f.Fd(), request, uintptr(unsafe.Pointer(group))) //nolint:gosec // syscall has no tcsetpgrp
	return errno == 0
}

// interactive reports whether the terminal is ours to hand over at the start. In
// a pipeline it is not: a pager in our own group may need it.
func interactive() bool {
	own := syscall.Getpgrp()
	return foreground(os.Stdin) == own && foreground(os.Stdout) == own
}
