//go:build !linux

package zktest

import "time"

func sleepPrecisely(d time.Duration) { time.Sleep(d) }
