package session

import "github.com/zkdocent/docent/internal/wire"

// A State says how a client stands with the ensemble. Package client documents them.
type State int

// The states of a client.
const (
	Connecting State = iota
	Connected
	Suspended
	Expired
	Closed
)

// A Link is what the client has to work with at one moment: a session and its
// connection, or the reason why there is none. It is immutable.
type Link struct {
	Session *Session
	Conn    *wire.Conn
	at      endpoint

	// These are set while there is no connection.
	err           error
	starting      bool // the servers have not had a fair first chance, so a call uses up no retry
	misconfigured bool // every server has refused the client for good, so waiting will not help

	replaced chan struct{} // closed when the next Link has been published
}
