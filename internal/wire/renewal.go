package wire

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A Renewal is a series of writes that give the proof what it needs. It makes sure that
// they get through in time, or else ends the connection while another can still be tried.
//
// The window keeps their wait short, but one large request or reply can take long on a
// narrow link. So once a renewal has taken T/32, ordinary calls pause until it is over.
type Renewal struct {
	conn    *Conn
	pauseAt time.Time // when ordinary calls start to wait for it
}

// StartRenewal starts one. Call End when it is over, and before starting the next.
func (c *Conn) StartRenewal() Renewal {
	return Renewal{c, time.Now().Add(c.config.Session.Timeout / 32)}
}

// canProve reports whether more writes would move the time that [Config.OnHeard] learns.
func (c *Conn) canProve() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.proof.send(time.Now()).asFirst.After(c.proof.heard)
}

// Backlog estimates how long the calls in flight need. Of the oldest, it counts only the part of the
// reply that is known to be on its way. If no replies are arriving, the link is not what holds them up, and the result is zero.
func (c *Conn) Backlog() time.Duration {
	if time.Since(c.LastContact()) > c.config.Session.Timeout/32 {
		return 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	oldest := slices.IndexFunc(c.pending, func(call *Call) bool { return call.priority != immediate })
	if oldest < 0 {
		return 0
	}
	behind := c.window.inFlight() - c.window.cost(c.pending[oldest])
	return c.watchdog.untilArrived() + c.window.timeFor(behind, time.Now())
}

// ErrBacklog ends a connection whose server is in good order.
var ErrBacklog = errors.New("the link is too slow: other calls have held up the renewal of the lease")

// DropBacklog ends the connection because of the calls in flight, which it blames.
func (c *Conn) DropBacklog() { c.abort(ErrBacklog, true) }

// awaitEvidence waits until a request is old enough to be proved. None may be, after a
// large message has held up all the answers.
func (r Renewal) awaitEvidence(ctx context.Context) error {
	c, timeout := r.conn, r.conn.config.Session.Timeout
	for !c.canProve() {
		if time.Until(r.pauseAt) <= 0 {
			c.pause(true)
		}
		select {
		case <-time.After(timeout / 128):
		case <-ctx.Done():
			return ctx.Err()
		case <-c.done:
			return c.Err()
		}
	}
	return nil
}

// Write commits an [EmptyWrite].
func (r Renewal) Write(ctx context.Context, path string) error {
	if err := r.awaitEvidence(ctx); err != nil {
		return err
	}
	c, timeout, sent := r.conn, r.conn.config.Session.Timeout, time.Now()
	req := EmptyWrite(path)
	req.Priority = immediate
	call := c.Send(req)
	for {
		wait := time.Until(r.pauseAt)
		if wait <= 0 {
			c.pause(true)
			// A server that is cut off still answers pings, but not behind a write.
			silence := min(c.watchdog.silence(), time.Since(sent))
			if silence >= timeout/8 {
				c.Abort(fmt.Errorf("the server has committed no write for %v", timeout/8))
				return c.Err()
			}
			wait = timeout/8 - silence
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		case <-call.done:
			return call.err
		}
	}
}

// End lets ordinary calls go on.
func (r Renewal) End() { r.conn.pause(false) }

func (c *Conn) pause(paused bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.paused && !paused {
		c.unsent.Ring()
	}
	c.paused = paused
}
