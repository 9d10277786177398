package znodes

import (
	"path"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/sequence"
)

const keepPrefix = "_keep-"

// KeepOp gives a node a child that stays, so that the server never reaps the node. Send
// it with the first write of data to a node that already exists.
//
// Recipes create their parents as empty containers, which the server deletes with their
// last child, and it does not say which nodes are containers. The child is sequential, so
// that two writers do not conflict.
//
// Counters, documents and barriers do this too. Their first write to such a node therefore needs
// permission to create a child, and only [client.Client.DeleteTree] removes the node. A publisher
// that may not read the node cannot tell whether it needs the child, so give it a path that is no
// recipe's parent.
func KeepOp(node string) client.Op {
	return client.CreateOp(path.Join(node, keepPrefix), nil, client.WithMode(client.PersistentSequential))
}

// IsKeep reports whether a child of this name is one that [KeepOp] makes.
func IsKeep(name string) bool {
	_, numbered := sequence.Number(name)
	return numbered && name[:len(name)-sequence.Digits] == keepPrefix
}
