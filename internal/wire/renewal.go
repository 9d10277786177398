package wire

import (
	"context"
	"fmt"
	"time"
)

// A Renewal is a series of writes that give the proof what it needs. It makes sure that
// they get through in time, or else ends the connection while another can still be tried.
//
// The window keeps their wait short, with two exceptions. One large request or reply can
// take long on a narrow link. So once a renewal has taken T/16, ordinary calls pause until
// it is over. And replies can be far larger than the window expected. So a write that has
// waited for T/3 ends the connection, which drops them.
type Renewal struct {
	conn    *Conn
	started time.Time
}

// StartRenewal starts one. Call End when it is over, and before starting the next.
func (c *Conn) StartRenewal() Renewal { return Renewal{c, time.Now()} }

// CanProve reports whether more writes would move the time that [Config.OnHeard] learns.
func (c *Conn) CanProve() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.proof.send(time.Now()).asFirst.After(c.proof.heard)
}

// Write commits the cheapest write there is, a check that path exists.
func (r Renewal) Write(ctx context.Context, path string) error {
	c, timeout, sent := r.conn, r.conn.config.Session.Timeout, time.Now()
	call := c.Send(Request{Op: Multi, Ops: []Request{{Op: Check, Path: path, Version: AnyVersion}}, Priority: immediate})
	for {
		wait := time.Until(r.started.Add(timeout / 16))
		if wait <= 0 {
			c.pause(true)
			// A server that is cut off still answers pings, but not behind a write.
			silence := min(c.watchdog.silence(), time.Since(sent))
			if silence >= timeout/8 {
				c.Abort(fmt.Errorf("the server has committed no write for %v", timeout/8))
				return c.Err()
			}
			if time.Since(sent) >= timeout/3 {
				c.abort(fmt.Errorf("the link is too slow: a renewal of the lease has waited behind other calls for %v", timeout/3), true)
				return c.Err()
			}
			wait = min(timeout/8-silence, timeout/3-time.Since(sent))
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
