package configwatch

import (
	"errors"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

// A syntax is a built-in format. Both use YAML's nodes for their parse trees.
type syntax struct {
	tag string // of struct fields
	// parse returns a nil node for a document with nothing but comments.
	parse  func(path string, text []byte) (*yaml.Node, error)
	decode func(root *yaml.Node, v any, strict bool) error
	// explain words an error of decode that it knows, without any value in it.
	explain func(error) (reason string, ok bool)
	// member says what a key stands for in a value of type t, and of what type that
	// is. A nil type is one that is not known.
	member func(t reflect.Type, key string) (name string, _ reflect.Type)
}

// A tree is several documents merged into one.
type tree struct {
	syntax
	root    *yaml.Node
	origins map[*yaml.Node]string // the path of each node's document
}

// merge prepares the documents for a value of the type target.
func (s syntax) merge(docs []Document, target reflect.Type) (*tree, error) {
	t := &tree{syntax: s, origins: make(map[*yaml.Node]string)}
	for i, doc := range docs {
		text, err := doc.content()
		if err != nil {
			return nil, err
		}
		root, err := s.parse(doc.Path, text)
		if err != nil {
			return nil, err
		}
		if root == nil || root.Tag == "!!null" {
			if i == 0 {
				return nil, refuse(doc.Path, 0, ErrEmpty)
			}
			continue
		}
		if root, err = (&expansion{path: doc.Path, origins: t.origins}).expand(root, 0); err != nil {
			return nil, err
		}
		if t.root != nil && t.root.Kind == yaml.MappingNode && root.Kind != yaml.MappingNode {
			return nil, refuse(doc.Path, root.Line, errors.New("an overlay on a mapping must be a mapping"))
		}
		t.root = s.mergeNodes(t.root, root, target)
	}
	return t, nil
}

// mergeNodes merges mappings key by key, in place. Anything else is replaced.
func (s syntax) mergeNodes(base, over *yaml.Node, target reflect.Type) *yaml.Node {
	switch {
	case base == nil:
		return over
	case isBlank(over): // a section whose keys are all commented out
		return base
	case base.Kind != yaml.MappingNode || over.Kind != yaml.MappingNode:
		return over
	}
	pairs := make(map[string][]*yaml.Node)
	for pair := range slices.Chunk(base.Content, 2) {
		name, _ := s.member(target, pair[0].Value)
		pairs[name] = pair
	}
	var added []*yaml.Node
	for pair := range slices.Chunk(over.Content, 2) {
		name, inner := s.member(target, pair[0].Value)
		if old := pairs[name]; old == nil {
			added = append(added, pair...)
		} else if s.mergeNodes(old[1], pair[1], inner) == pair[1] {
			copy(old, pair)
		}
	}
	base.Content = append(base.Content, added...)
	return base
}

func isBlank(n *yaml.Node) bool { return n.Tag == "!!null" && n.Value == "" }

// withoutNulls leaves out the keys that have no value, for which a decoder would
// put a zero into a map. Lists stay as written. It returns n itself if it can.
func withoutNulls(n *yaml.Node) *yaml.Node {
	if n.Kind != yaml.MappingNode {
		return n
	}
	out := *n
	out.Content = nil
	for pair := range slices.Chunk(n.Content, 2) {
		if pair[1].Tag != "!!null" {
			out.Content = append(out.Content, pair[0], withoutNulls(pair[1]))
		}
	}
	if slices.Equal(out.Content, n.Content) {
		return n
	}
	return &out
}
