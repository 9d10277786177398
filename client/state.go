package client

import (
	"context"
	"fmt"

	"github.com/zkdocent/docent/internal/session"
)

// A State says how a client stands with the ensemble.
type State int

// A client goes from Connecting to Connected. When its connection fails it is
// Suspended, and from there Connected again or Expired.
const (
	Connecting = State(session.Connecting) // has never had a session
	Connected  = State(session.Connected)
	Suspended  = State(session.Suspended) // has no connection, but its session may be alive
	Expired    = State(session.Expired)   // has lost its session, and is opening another
	Closed     = State(session.Closed)
)

func (s State) String() string {
	if s < Connecting || s > Closed {
		return fmt.Sprintf("State(%d)", int(s))
	}
	return [...]string{"connecting", "connected", "suspended", "expired", "closed"}[s]
}

// setState is called by the supervisor alone.
func (s *shared) setState(previous, next session.State) {
	s.state.Set(State(next))
	s.root.Report(context.Background(), Event{Kind: StateChanged, State: State(next), Previous: State(previous)})
	if next == session.Closed {
		s.state.Close()
	}
}
