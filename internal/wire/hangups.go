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

// hangUpDelays sets suspects apart in time. So a call that was merely in flight beside
// the guilty one gets through, and that one does not keep the others from working.
var hangUpDelays = retry.Exponential(100*time.Millisecond, retry.WithMaxDelay(2*time.Second))

// HangUps counts the connections that have ended in a row under one call. A server hangs
// up on a request that it does not know or finds too large, and repeating that never ends.
type HangUps int

// Note counts the error of an attempt. It returns an error that matches ErrServerHungUp,
// and nothing else, if that was one too many.
func (h *HangUps) Note(err error) error {
	if !errors.Is(err, errInFlight) {
		*h = 0
		return nil
	}
	if *h++; *h < mostHangUps {
		return nil
	}
	return fmt.Errorf("%w, %d times in a row; the server may be too old for it or have a lower size limit, or the link may be too slow: %s",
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
