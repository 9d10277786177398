package client

import (
	"context"
	"fmt"

	"github.com/zkdocent/docent/internal/wire"
)

// A State says how a client stands with the ensemble.
type State int

// A client goes from Connecting to Connected. When its connection fails it is
// Suspended, and from there Connected again or Expired.
const (
	Connecting State = iota // has never had a session
	Connected
	Suspended // has no connection, but its session may be alive
	Expired   // has lost its session, and is opening another
	Closed
)

func (s State) String() string {
	if s < Connecting || s > Closed {
		return fmt.Sprintf("State(%d)", int(s))
	}
	return [...]string{"connecting", "connected", "suspended", "expired", "closed"}[s]
}

// State returns the current state. It is for logs and health checks: whether a
// lock is held is for its hold to say.
func (c *Client) State() State { return c.state.Get() }

// Observe returns a channel that starts with the current state, and keeps only
// the newest for a slow reader. It closes when ctx ends, or after [Closed].
// To be sure of noticing an expiry, use [Session.Done].
func (c *Client) Observe(ctx context.Context) <-chan State { return c.state.Observe(ctx) }

// A link is what the client has to work with at one moment. It is immutable.
type link struct {
	session *Session
	conn    *wire.Conn // nil while there is none, and then:
	err     error      // why
	untried bool       // the servers have not yet had a fair first chance
	futile  bool       // the configuration is wrong, so waiting will not help

	replaced chan struct{}
}

// publish is called by the supervisor alone.
func (c *Client) publish(state State, next *link) {
	if previous := c.state.Get(); previous != state {
		c.state.Set(state)
		c.Report(context.Background(), Event{Kind: StateChanged, State: state, Previous: previous})
	}
	next.replaced = make(chan struct{})
	close(c.link.Swap(next).replaced)
}
