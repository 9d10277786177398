package wire

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkdocent/docent/retry"
)

// ErrServerHungUp is documented in package client.
var ErrServerHungUp = errors.New("the connection ends whenever this request is sent")

// errInFlight marks the error of a call that may be why its connection has ended.
var errInFlight = errors.New("the request was on its way")

const mostHangUps = 6

// hangUpDelays keeps a request that ends connections from stopping the other calls.
var hangUpDelays = retry.Exponential(100*time.Millisecond, retry.WithMaxDelay(2*time.Second))

// HangUps counts the connections that have ended under one call. A server hangs
// up on a request that it does not know or finds too large, and repeating that never ends.
type HangUps int

// Note counts the error of an attempt. It returns an error that matches ErrServerHungUp,
// and nothing else, if that was one too many.
func (h *HangUps) Note(err error) error {
	if !errors.Is(err, errInFlight) {
		return nil
	}
	if *h++; *h < mostHangUps {
		return nil
	}
	return fmt.Errorf("%w, %d times so far; the server may be too old for it or have a lower size limit, or the link may be too slow: %s",
		ErrServerHungUp, *h, err.Error())
}

// Pause waits before the next attempt, from the second hang-up on. It ends early with ctx or done.
func (h *HangUps) Pause(ctx context.Context, done <-chan struct{}) {
	if *h < 2 {
		return
	}
	select {
	case <-time.After(hangUpDelays.Delay(int(*h) - 2)):
	case <-ctx.Done():
	case <-done:
	}
}

// SendSingly sends one call at a time for a while. It is for the connection after one that
// died young: if a request ends this one too, no other call shares the blame.
func (c *Conn) SendSingly(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.singly = time.AfterFunc(d, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.singly = nil
		c.unsent.Ring()
	})
}
