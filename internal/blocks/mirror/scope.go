package mirror

import (
	"fmt"
	"strings"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/syntax"
)

// A Scope says how much a [Mirror] copies.
type Scope int

// Every scope includes the node itself.
const (
	ScopeNode Scope = iota
	ScopeChildren
	ScopeTree
)

func (s Scope) includes(root, path string) bool {
	if path == root || s == ScopeNode {
		return path == root
	}
	return isBelow(path, root) && (s == ScopeTree || syntax.Parent(path) == root)
}

// checkRoot refuses a path that is invalid, or whose scope could overlap that of another root.
func (s Scope) checkRoot(path string, others []string) error {
	if err := client.ValidatePath(path); err != nil {
		return err
	}
	for _, other := range others {
		nested := isBelow(path, other) || isBelow(other, path)
		if path == other || nested && s != ScopeNode {
			return fmt.Errorf("%w: it overlaps %q", client.ErrBadArguments, other)
		}
	}
	return nil
}

func isBelow(path, dir string) bool { return strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/") }
