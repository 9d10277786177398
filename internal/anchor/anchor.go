// Package anchor keeps a node that holds a user's data from being reaped.
//
// A recipe creates its parents as empty containers, and a user may later store a
// counter or a document in one. The server would delete that with its last child,
// and does not say which nodes are containers.
package anchor

import (
	"path"

	"github.com/zkdocent/docent/client"
)

// Op gives the node a child that stays. It goes with the first write of data.
// The child is sequential, so that two writers do not conflict.
func Op(node string) client.Op {
	return client.CreateOp(path.Join(node, "_keep-"), nil, client.WithMode(client.PersistentSequential))
}
