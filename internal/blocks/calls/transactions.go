package calls

import (
	"path"
	"strings"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/owned"
)

// CreateNodeOp creates a [client.Node], and stores it in node if the transaction succeeds. The
// transaction needs a receipt. After an error the node is not there, or will be deleted.
//
// ZooKeeper cannot tell a node from a later one with the same path. So the node counts as its owner's
// only while that receipt stands and each fence, which is a [client.CheckOp], holds. Choose a fence that
// whoever takes the path next must break. Without one, each guard of the node costs one more round trip.
//
// Nodes that are created together can be released together, along with a step on each fence's node.
// If that would not fit in a request, the transaction that creates them fails with [client.ErrTooLarge].
func CreateNodeOp(node **client.Node, path string, data []byte, fences ...client.Op) client.Op {
	checks := make([]owned.Op, len(fences))
	for i, fence := range fences {
		checks[i] = owned.Op(fence)
	}
	deliver := func(created *owned.Node) { *node = (*client.Node)(created) }
	return client.Op(owned.CreateNodeOp(path, data, checks, deliver))
}

// ReleaseOp releases a node as part of a transaction, which then commits only while the node stands,
// and otherwise fails with [client.ErrLost]. The transaction needs a receipt. It waits for the outcome
// of an earlier one that may have released the node.
func ReleaseOp(n *client.Node) client.Op { return client.Op(owned.ReleaseOp((*owned.Node)(n))) }

// GuardOp lets a transaction commit only on the session of the nodes, and while they all stand. The
// transaction is not sent if ended returns an error.
func GuardOp(ended func() error, nodes []*client.Node) client.Op {
	guarded := make([]*owned.Node, len(nodes))
	for i, n := range nodes {
		guarded[i] = (*owned.Node)(n)
	}
	return client.Op(owned.GuardOp(ended, guarded...))
}

// Generation returns the czxid of the receipt's directory. A node that has a child cannot be deleted,
// so a transaction with the receipt commits only on that generation of the directory, and of each of
// its ancestors. This makes it safe to rely on a version that was read earlier.
func Generation(r *client.Receipt) int64 { return (*owned.Receipt)(r).Generation() }

// Discard has UseReceipt delete the receipt before it returns, rather than keep it for the next
// transaction. It is for a directory that someone may want to delete next.
func Discard(r *client.Receipt) { (*owned.Receipt)(r).Discard() }

// AwaitOutcome has the transactions with this receipt heed their context only until they are sent.
// From then on they wait for their outcome.
func AwaitOutcome(r *client.Receipt) { (*owned.Receipt)(r).AwaitOutcome() }

// IsReceipt reports whether the node is a receipt, of any client.
func IsReceipt(node client.Entry) bool {
	return node.Stat.EphemeralOwner != 0 && strings.HasPrefix(path.Base(node.Path), owned.ReceiptPrefix)
}
