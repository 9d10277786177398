package zktest

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/zkdocent/docent/zktest/internal/jute"
)

// A bandwidth paces one direction of all the connections through a proxy, as one cable
// would. The zero value has no limit.
type bandwidth struct {
	mu        sync.Mutex
	perSecond int
	busyUntil time.Time
}

func (b *bandwidth) limit(bytesPerSecond int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.perSecond, b.busyUntil = max(bytesPerSecond, 0), time.Time{}
}

// reserve takes the cable for the first part of size bytes, which have been ready since
// the given time. It returns how many those are, and when they have crossed.
func (b *bandwidth) reserve(size int, ready time.Time) (part int, crossed time.Time) {
	const partsPerSecond = 100
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.perSecond == 0 {
		return size, time.Time{}
	}
	if b.busyUntil.Before(ready) {
		b.busyUntil = ready
	}
	part = min(size, 1+b.perSecond/partsPerSecond)
	b.busyUntil = b.busyUntil.Add(time.Duration(part) * time.Second / time.Duration(b.perSecond))
	return part, b.busyUntil
}

// write passes a frame on in parts, so that a large one trickles in, and stops while the
// gate is shut. It reports whether all of it has crossed. It gives up if dst is gone, or if
// it would have to wait once ctx has ended.
func (b *bandwidth) write(ctx context.Context, dst io.Writer, f jute.Frame, g *gate) bool {
	const slack = 5 * time.Millisecond // so that late timers do not slow small frames down
	ready := time.Now().Add(-slack)
	for len(f) > 0 {
		part, crossed := b.reserve(len(f), ready)
		if wait := time.Until(crossed); wait > 0 {
			if !sleep(ctx, wait) {
				return false
			}
			atGate := time.Now()
			if !pass(ctx, g) {
				return false
			}
			ready = crossed.Add(time.Since(atGate)) // a late timer is made up for, a shut gate is not
		}
		if _, err := dst.Write(f[:part]); err != nil {
			return false
		}
		f = f[part:]
	}
	return true
}
