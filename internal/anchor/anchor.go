// Package anchor keeps a node that a user relies on from being reaped.
//
// A recipe creates its parents as empty containers, and a user may later store a
// counter or a document in one, or set a barrier on it. The server would delete that
// with its last child, and does not say which nodes are containers.
package anchor

import (
	"path"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/sequence"
)

const prefix = "_keep-"

// Op gives the node a child that stays. It goes with the first write to the node.
// The child is sequential, so that two writers do not conflict.
func Op(node string) client.Op {
	return client.CreateOp(path.Join(node, prefix), nil, client.WithMode(client.PersistentSequential))
}

// Is reports whether a child of this name is one that Op makes.
func Is(name string) bool {
	_, numbered := sequence.Number(name)
	return numbered && name[:len(name)-sequence.Digits] == prefix
}
