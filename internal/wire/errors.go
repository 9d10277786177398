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
	ErrTooLarge        = errors.New("too large for ZooKeeper")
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
	codeMarshalling      code = -5
	codeOperationTimeout code = -7
	codeUnknownSession   code = -12
	codeNoNode           code = -101
	codeBadVersion       code = -103
	codeSessionExpired   code = -112
	codeSessionMoved     code = -118
	codeRequestTimeout   code = -122
)

var errSessionGone = errors.New("the server no longer has the session")

// refusals has every other code of ZooKeeper's. Those that a caller cannot act on
// have no sentinel, and give ZooKeeper's own name to search for.
var refusals = map[code]error{
	-1:              errors.New("the server had an internal error (SystemError)"),
	-2:              errors.New("the server found its state inconsistent (RuntimeInconsistency)"),
	-3:              errors.New("the server found its data inconsistent (DataInconsistency)"),
	codeMarshalling: errors.New("the server could not decode or process the request (MarshallingError)"),
	-6:              ErrUnsupported,
	-8:              ErrBadArguments,
	-13:             errors.New("the new configuration has no quorum (NewConfigNoQuorum)"),
	-14:             errors.New("another reconfiguration is in progress (ReconfigInProgress)"),
	-100:            errors.New("the server refused the request (APIError)"),
	codeNoNode:      ErrNoNode,
	-102:            ErrNoAuth,
	codeBadVersion:  ErrBadVersion,
	-108:            ErrEphemeralParent,
	-110:            ErrNodeExists,
	-111:            ErrNotEmpty,
	-113:            errors.New("the callback is invalid (InvalidCallback)"),
	-114:            ErrInvalidACL,
	-115:            ErrAuthFailed,
	-119:            errors.New("the server is read-only (NotReadOnly)"),
	-120: fmt.Errorf("%w: a local session cannot create an ephemeral node (EphemeralOnLocalSession); "+
		"set localSessionsUpgradingEnabled on the servers", ErrUnsupported),
	-121: errors.New("there is no such watch (NoWatcher)"),
	-123: errors.New("reconfiguration is disabled (ReconfigDisabled)"),
	-124: fmt.Errorf("%w: the server requires a login that this client has not made; give it WithSASL, or WithDigestAuth if the server enforces that scheme", ErrAuthFailed),
	-125: ErrQuotaExceeded,
	-127: ErrThrottled,
}

// endsSession reports whether the server has stopped serving the session. It says
// "unknown" of one that is closing, or that was local to another server.
func (c code) endsSession() bool {
	return c == codeSessionExpired || c == codeSessionMoved || c == codeUnknownSession
}

// err says what the code means for a call that is or is not a write.
func (c code) err(write bool) error {
	switch {
	case c == codeOK:
		return nil
	case c.endsSession():
		return fmt.Errorf("%w: %w", ErrConnectionLost, errSessionGone)
	case c == codeConnectionLoss, c == codeOperationTimeout, c == codeRequestTimeout:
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
