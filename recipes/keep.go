package recipes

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
func KeepOp(node string) client.Op {
	return client.CreateOp(path.Join(node, keepPrefix), nil, client.WithMode(client.PersistentSequential))
}

// IsKeep reports whether a child of this name is one that [KeepOp] makes.
func IsKeep(name string) bool {
	_, numbered := sequence.Number(name)
	return numbered && name[:len(name)-sequence.Digits] == keepPrefix
}
