package client

import (
	"fmt"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/internal/wire"
)

// What a server can refuse a request with. Match them with [errors.Is].
var (
	ErrNoNode          = wire.ErrNoNode
	ErrNodeExists      = wire.ErrNodeExists
	ErrBadVersion      = wire.ErrBadVersion
	ErrNotEmpty        = wire.ErrNotEmpty
	ErrEphemeralParent = wire.ErrEphemeralParent
	ErrNoAuth          = wire.ErrNoAuth
	ErrInvalidACL      = wire.ErrInvalidACL
	ErrAuthFailed      = wire.ErrAuthFailed
	ErrBadArguments    = wire.ErrBadArguments
	ErrUnsupported     = wire.ErrUnsupported
	ErrQuotaExceeded   = wire.ErrQuotaExceeded
	ErrThrottled       = wire.ErrThrottled
)

// Input that is refused before anything is sent.
var (
	ErrInvalidPath          = syntax.ErrInvalidPath
	ErrInvalidConnectString = syntax.ErrInvalidConnectString
	ErrTooLarge             = wire.ErrTooLarge
)

// What can happen to a connection or a session.
var (
	// ErrOutcomeUnknown means that a write was sent and its reply never came.
	// It may have been applied. It cannot be applied after a later read on the
	// same client has succeeded, unless it is a SetACL.
	ErrOutcomeUnknown = wire.ErrOutcomeUnknown
	// ErrConnectionLost means that the context or the retry policy ended while
	// no server was in reach.
	ErrConnectionLost = wire.ErrConnectionLost
	// ErrServerHungUp means that the connection ended under a call six times, so
	// the client has stopped repeating it. A server hangs up on a request that it does
	// not know or finds too large. A call that carries on through any outage never
	// gives up in this way.
	ErrServerHungUp = wire.ErrServerHungUp
	// ErrNotZooKeeper means that something else listens on the port.
	ErrNotZooKeeper = wire.ErrNotZooKeeper
	// ErrSessionExpired ends a [Session]. The Client carries on with a new one.
	ErrSessionExpired = wire.ErrSessionExpired
	// ErrClosed means that [Client.Close] was called.
	ErrClosed = errs.ErrClosed
)

// How a [Node], and a hold that stands on it, can end.
var (
	// ErrReleased means that its owner let it go.
	ErrReleased = errs.ErrReleased
	// ErrLost means that it ended without its owner's consent. The error also
	// matches the reason, such as ErrLeaseLapsed, ErrNodeDeleted,
	// ErrSessionExpired or ErrClosed.
	ErrLost = errs.ErrLost
	// ErrLeaseLapsed means that the session could have expired by now.
	ErrLeaseLapsed = errs.ErrLeaseLapsed
	// ErrNodeDeleted means that someone else deleted the node.
	ErrNodeDeleted = errs.ErrNodeDeleted
)

// An Error is the failure of one operation.
type Error struct {
	Op   string
	Path string
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("%s %q: %v", e.Op, e.Path, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

func opError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &Error{op, path, err}
}
