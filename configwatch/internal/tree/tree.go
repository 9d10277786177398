// Package tree turns sources of configuration into a Go value. Each source is parsed into a
// [Tree] whose nodes know their lines. [Bind] joins the trees and walks down the result once,
// beside the Go type, because only the type says what a key means: "a.b" is a path through
// structs, but one key of a map. The YAML and JSON libraries decode the values at the ends.
package tree

import (
	"cmp"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// A Syntax decides which struct tags count, and which library decodes plain values.
type Syntax string

// The syntaxes. The environment is decoded in the syntax of the trees before it.
const (
	YAML        Syntax = "yaml"
	JSON        Syntax = "json"
	Properties  Syntax = "properties"
	environment Syntax = "environment"
)

// A Tree is what one source says.
type Tree struct {
	Path   string // for errors
	Syntax Syntax

	// Most sources have one document. YAML's "---" and the "#---" of properties start another.
	documents []*document
	usage     usage
}

// A document is a part of a source that a profile can switch on or off as a whole.
type document struct {
	*Tree
	root *node
}

// startDocument returns a document that is not among t's yet.
func (t *Tree) startDocument() *document { return &document{Tree: t} }

// keep adds a document to its source, unless it says nothing.
func (d *document) keep(root *node) {
	if root != nil && !root.isNull() {
		d.root = root
		d.documents = append(d.documents, d)
	}
}

// Empty reports whether t is nil, or has nothing but comments or a null.
func (t *Tree) Empty() bool { return t == nil || len(t.documents) == 0 }

// A node is a mapping, a list or a plain value, with its key if it is in a mapping. It is
// described in the terms of YAML, which cover the other syntaxes.
type node struct {
	kind       yaml.Kind
	key, value scalar
	children   []*node
	source     *document
	line       int
	path       string // of a property that has a znode or a variable to itself
	suspect    bool   // the key may be a value that a typo has cut loose

	filled bool  // its placeholders have been filled in
	fault  error // why they could not be, which matters only if the value reaches a field
}

type scalar struct {
	text, tag string
	style     yaml.Style
}

const (
	mapping, sequence  = yaml.MappingNode, yaml.SequenceNode
	nullTag, stringTag = "!!null", "!!str"
	// textTag marks a value that has no type until it is bound, and a key that is a path
	// such as a.b[0]. The names and values of all properties and variables have it.
	textTag = "text"
)

func (n *node) isMapping() bool  { return n.kind == mapping }
func (n *node) isNull() bool     { return n.value.tag == nullTag }
func (n *node) isScalar() bool   { return n.kind == yaml.ScalarNode }
func (n *node) isString() bool   { return n.value.tag == stringTag }
func (n *node) isBlank() bool    { return n.isNull() && n.value.text == "" } // a YAML key with nothing under it
func (n *node) isText() bool     { return n.value.tag == textTag }
func (n *node) hasPath() bool    { return n.key.tag == textTag }
func (n *node) isVariable() bool { return n.source.Syntax == environment }

// keyNode returns n's key as a value.
func (n *node) keyNode() *node {
	return &node{kind: yaml.ScalarNode, value: n.key, source: n.source, line: n.line, path: n.path}
}

// An Error is a fault at a place. Its reason has no values in it, but its cause may.
type Error struct {
	Path, Key, Reason string
	Line              int
	Cause             error
}

func (e *Error) Error() string { return e.Reason }

// refuse is for a cause whose text is fit to show.
func refuse(line int, cause error) *Error {
	return &Error{Line: line, Reason: cause.Error(), Cause: cause}
}

func (n *node) fail(reason string, cause error) error {
	return &Error{Path: cmp.Or(n.path, n.source.Path), Line: n.line, Reason: reason, Cause: cause}
}

// pairUp makes the children of a mapping from its keys and values, which alternate. It
// refuses a key that is given twice, and resolves YAML's "<<".
func (n *node) pairUp() error {
	var pairs, inherited []*node
	lines := make(map[string]int, len(n.children)/2)
	for i := 0; i < len(n.children); i += 2 {
		key, child := n.children[i], n.children[i+1]
		child.key, child.line = key.value, key.line
		child.suspect = n.value.style&yaml.FlowStyle != 0 && child.isBlank()
		switch first, repeated := lines[child.key.text]; {
		case key.kind != yaml.ScalarNode:
			return refuse(key.line, errors.New("a key must be a plain value"))
		case indentedInvisibly(child.key.text):
			return refuse(key.line, errNoBreakSpace)
		case repeated:
			return refuse(key.line, fmt.Errorf("the key %q is already on line %d", child.shown(child.key.text), first))
		case child.key.tag != "!!merge":
			pairs = append(pairs, child)
		case child.kind == sequence:
			inherited = child.children
		default:
			inherited = []*node{child}
		}
		lines[child.key.text] = key.line
		if err := child.countKey(); err != nil {
			return err
		}
	}
	for _, source := range inherited {
		if !source.isMapping() {
			return refuse(lines["<<"], errors.New("only mappings can be merged with <<"))
		}
		for _, child := range source.children {
			if _, overridden := lines[child.key.text]; !overridden {
				pairs, lines[child.key.text] = append(pairs, child), child.line
			}
		}
	}
	n.children = pairs
	if len(pairs) > maxKeys {
		return refuse(n.line, errTooWide)
	}
	return nil
}
