package calls

import (
	"context"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/owned"
	"github.com/zkdocent/docent/internal/wire"
)

// ErrSessionFull means that the session has no room for another ephemeral node. That passes when
// some of its nodes have gone.
var ErrSessionFull = wire.ErrSessionFull

// A Ticket asks for a sequential node, and for the reads that are to travel with its create.
type Ticket = owned.Ticket

// Reads has the replies to the reads of a Ticket, by path. One that has failed is left out.
type Reads = map[string]wire.Reply

// CreateTicket is [client.Session.CreateTicket] with a choice of reads.
func CreateTicket(ctx context.Context, s *client.Session, t Ticket) (*client.Node, Reads, error) {
	node, reads, err := owned.CreateTicket(ctx, s, t)
	return (*client.Node)(node), reads, fail("create a ticket in", t.Dir, err)
}

// IsOwnTicket reports whether Docent has chosen this name for a ticket, in any process.
func IsOwnTicket(name string) bool { return owned.IsOwnTicket(name) }

// Secure waits until the node can stand for a hold. From then on it is lost before the server can
// expire its session.
func Secure(ctx context.Context, n *client.Node) error { return (*owned.Node)(n).Secure(ctx) }

// StartWork says that a function is about to run under the node, so that closing the client gives it
// time to stop. The caller must check the node after this, and call done when the function has returned.
func StartWork(n *client.Node) (done func()) { return (*owned.Node)(n).StartWork() }

// AwaitRemoval waits until the deletion of a released node is over, or ctx ends.
func AwaitRemoval(ctx context.Context, n *client.Node) { (*owned.Node)(n).AwaitRemoval(ctx) }

// DiscardNode is [client.Node.Abandon] for a node that may outlast the caller's next request.
func DiscardNode(n *client.Node) { (*owned.Node)(n).Discard() }
