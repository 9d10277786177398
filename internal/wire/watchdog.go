package wire

import (
	"fmt"
	"sync/atomic"
	"time"
)

// A watchdog reads the socket, and ends the connection when no bytes move for a third of
// the session timeout. It sets no deadline, since a tunnelled socket may refuse one.
type watchdog struct {
	conn    *Conn
	started time.Time
	timer   *time.Timer // Conn.mu guards it

	lastRead, lastWrite atomic.Int64 // as durations since started

	received atomic.Int64            // bytes, in all
	arriving atomic.Pointer[arrival] // the last frame that did not come in one piece
}

// An arrival is the part of a frame that was still missing at some moment.
type arrival struct {
	since      time.Time
	start, end int64 // in terms of watchdog.received
}

func (w *watchdog) start(c *Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w.conn, w.started = c, time.Now()
	w.timer = time.AfterFunc(w.limit(), w.check)
}

func (w *watchdog) limit() time.Duration { return w.conn.config.Session.Timeout / 3 }

func (w *watchdog) Read(p []byte) (int, error) {
	n, err := w.conn.socket.Read(p)
	if n > 0 {
		w.lastRead.Store(int64(time.Since(w.started)))
		w.received.Add(int64(n))
	}
	return n, err
}

// expect notes how many bytes of the frame that the read loop is on have yet to come.
func (w *watchdog) expect(missing int) {
	if missing > 0 {
		start := w.received.Load()
		w.arriving.Store(&arrival{since: time.Now(), start: start, end: start + int64(missing)})
	}
}

// untilArrived estimates how long the rest of that frame needs, at the pace at which it has come so far.
func (w *watchdog) untilArrived() time.Duration {
	frame := w.arriving.Load()
	received := w.received.Load()
	if frame == nil || received >= frame.end {
		return 0
	}
	elapsed := max(time.Since(frame.since), time.Microsecond)
	perSecond := max(float64(received-frame.start)/elapsed.Seconds(), slowestLink)
	return time.Duration(float64(frame.end-received) / perSecond * float64(time.Second))
}

func (w *watchdog) noteWrite() { w.lastWrite.Store(int64(time.Since(w.started))) }

func (w *watchdog) check() {
	c := w.conn
	left := w.limit() - w.silence()
	if left <= 0 {
		c.Abort(fmt.Errorf("the server was silent for %v", w.limit().Round(time.Millisecond)))
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		w.timer.Reset(min(left, w.limit()))
	}
}

// silence returns for how long no bytes have moved. Buffers on the way hide the progress
// of a request, so the oldest unanswered one first gets the time that it needs on the
// slowest link.
func (w *watchdog) silence() time.Duration {
	c, upload := w.conn, time.Duration(0)
	c.mu.Lock()
	if len(c.pending) > 0 {
		upload = time.Duration(c.pending[0].size) * time.Second / slowestLink
	}
	c.mu.Unlock()
	return time.Since(w.started) - time.Duration(max(w.lastRead.Load(), w.lastWrite.Load())) - upload
}
