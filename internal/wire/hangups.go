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

// HangUps counts the connections that have ended under one call, and is the one place that decides
// when the call gives up for that. A server hangs up on a request that it does not know or finds
// too large, and repeating that never ends.
type HangUps struct{ count int }

// A patientError is the failure of a call that never gives up.
type patientError struct{ error }

var errPatient = errors.New("the call is patient")

func (e patientError) Is(target error) bool { return target == errPatient }
func (e patientError) Unwrap() error        { return e.error }

// Patiently marks the failure of a call that carries on through any outage. The mark is on the
// error, so that whoever repeats the call need not know its caller.
func Patiently(err error) error {
	if errors.Is(err, errInFlight) {
		return patientError{err}
	}
	return err
}

// Survive counts the error of an attempt. It returns an error that matches ErrServerHungUp, and
// nothing else, if that was one hang-up too many. Otherwise it waits before the next attempt,
// from the second hang-up on. The wait ends early with ctx or done.
func (h *HangUps) Survive(ctx context.Context, done <-chan struct{}, err error) error {
	if errors.Is(err, errInFlight) {
		h.count++
		if h.count >= mostHangUps && !errors.Is(err, errPatient) {
			return fmt.Errorf("%w, %d times so far; the server may be too old for it or have a lower size limit, or the link may be too slow: %s",
				ErrServerHungUp, h.count, err.Error())
		}
	}
	if h.count < 2 {
		return nil
	}
	select {
	case <-time.After(hangUpDelays.Delay(h.count - 2)):
	case <-ctx.Done():
	case <-done:
	}
	return nil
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
