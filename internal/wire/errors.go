package wire

import (
	"errors"
	"fmt"
)

// Package client documents these errors.
var (
	ErrNoNode          = errors.New("node does not exist")
	ErrNodeExists      = errors.New("node already exists")
	ErrBadVersion      = errors.New("version does not match")
	ErrNotEmpty        = errors.New("node has children")
	ErrEphemeralParent = errors.New("an ephemeral node cannot have children")
	ErrNoAuth          = errors.New("permission denied by the ACL")
	ErrInvalidACL      = errors.New("invalid ACL")
	ErrAuthFailed      = errors.New("authentication failed")
	ErrBadArguments    = errors.New("bad arguments")
	ErrUnsupported     = errors.New("the server does not support this operation")
	ErrQuotaExceeded   = errors.New("quota exceeded")
	ErrThrottled       = errors.New("the server is throttling requests")
	ErrTooLarge        = errors.New("too large")
	ErrNotZooKeeper    = errors.New("the peer is not a ZooKeeper server")
	ErrSessionExpired  = errors.New("session expired")
	ErrConnectionLost  = errors.New("no connection to ZooKeeper")
	ErrOutcomeUnknown  = errors.New("the write may or may not have been applied")
)

// A code is the result that a reply carries.
type code int32

const (
	codeOK               code = 0
	codeConnectionLoss   code = -4
	codeOperationTimeout code = -7
	codeNoNode           code = -101
	codeSessionExpired   code = -112
	codeSessionMoved     code = -118
	codeRequestTimeout   code = -122
)

var refusals = map[code]error{
	-6:         ErrUnsupported,
	-8:         ErrBadArguments,
	codeNoNode: ErrNoNode,
	-102:       ErrNoAuth,
	-103:       ErrBadVersion,
	-108:       ErrEphemeralParent,
	-110:       ErrNodeExists,
	-111:       ErrNotEmpty,
	-114:       ErrInvalidACL,
	-115:       ErrAuthFailed,
	-124:       fmt.Errorf("%w: the server requires a scheme that this client lacks (SASL is not supported)", ErrAuthFailed),
	-125:       ErrQuotaExceeded,
	-127:       ErrThrottled,
}

// err says what the code means for a call that is or is not a write.
func (c code) err(write bool) error {
	switch c {
	case codeOK:
		return nil
	case codeSessionExpired, codeSessionMoved:
		return fmt.Errorf("%w: the server no longer has the session", ErrConnectionLost)
	case codeConnectionLoss, codeOperationTimeout, codeRequestTimeout:
		return unanswered(write, fmt.Errorf("%w: the server gave up on the request (code %d)", ErrConnectionLost, c))
	}
	if err, ok := refusals[c]; ok {
		return err
	}
	return fmt.Errorf("ZooKeeper error code %d", c)
}

// unanswered is the error of a call that was sent and got no verdict.
func unanswered(write bool, cause error) error {
	if write {
		return fmt.Errorf("%w: %w", ErrOutcomeUnknown, cause)
	}
	return cause
}

// A MultiError says which operation made a transaction fail.
type MultiError struct {
	Index int
	Err   error
}

func (e *MultiError) Error() string { return fmt.Sprintf("operation %d: %v", e.Index, e.Err) }
func (e *MultiError) Unwrap() error { return e.Err }
