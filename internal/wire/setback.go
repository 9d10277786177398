package wire

import (
	"errors"
	"fmt"

	"github.com/zkdocent/docent/internal/errs"
)

// A Setback is a kind of failure that another try may not meet. Whoever repeats a call names the
// setbacks that it can take, and asks Covers. Nothing else sorts errors for that purpose.
type Setback uint8

const (
	// Unserved means that no server has served the call, because none was in reach or one was
	// throttling. Nothing has changed.
	Unserved Setback = 1 << iota
	// HungUp means that the call has given up because its connections kept ending. Nothing has changed.
	HungUp
	// InDoubt means that a write has had no reply.
	InDoubt
	// Evicted means that the caller has lost its session or a node of its own, and must start again.
	Evicted

	// Outage is what a patient call waits out, and any other call may give up on.
	Outage = Unserved | HungUp
)

// Covers reports whether err is one of the setbacks in s.
func (s Setback) Covers(err error) bool {
	if err == nil {
		return false
	}
	var found Setback
	switch {
	case errors.Is(err, ErrOutcomeUnknown):
		found = InDoubt
	case errs.IsAny(err, ErrConnectionLost, ErrThrottled):
		found = Unserved
	case errors.Is(err, ErrServerHungUp):
		found = HungUp
	}
	if errs.IsAny(err, ErrSessionExpired, errs.ErrNodeDeleted, errs.ErrLeaseLapsed) {
		found |= Evicted
	}
	return s&found != 0
}

// Repeatable turns InDoubt into Unserved, for a write that is safe to repeat. The lost write
// cannot land after the next attempt has begun; see badge.go.
func Repeatable(err error) error {
	switch {
	case !errors.Is(err, ErrOutcomeUnknown):
		return err
	case errors.Is(err, errInFlight):
		return fmt.Errorf("%w: a reply was lost, as %w", ErrConnectionLost, errInFlight)
	}
	return fmt.Errorf("%w: a reply was lost", ErrConnectionLost)
}
