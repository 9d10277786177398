package zktest

import (
	"os"
	"syscall"
	"time"
	"unsafe"
)

// sleepPrecisely waits on a kernel timer. On Linux Go's own timers fire up to a
// millisecond late, which would distort a benchmark over a delayed link.
func sleepPrecisely(d time.Duration) {
	const clockMonotonic = 1
	due := time.Now().Add(d)
	defer func() { time.Sleep(time.Until(due)) }() // Nothing is left, unless the timer failed.

	fd, _, errno := syscall.RawSyscall(syscall.SYS_TIMERFD_CREATE, clockMonotonic, syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if errno != 0 {
		return
	}
	timer := os.NewFile(fd, "timer")
	defer timer.Close()
	spec := struct{ interval, value syscall.Timespec }{value: syscall.NsecToTimespec(int64(d))}
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_TIMERFD_SETTIME, fd, 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0); errno == 0 {
		_, _ = timer.Read(make([]byte, 8))
	}
}
