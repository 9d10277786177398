package procgroup

import "syscall"

// self works even if the file has been replaced since the program started.
func self() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans lets this process reap the whole group. A container's init may
// never do so, and a zombie counts as a member.
func adoptOrphans() error {
	const setChildSubreaper = 36
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0); errno != 0 {
		return errno
	}
	return nil
}
