package tree

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// merge returns what nodes, weakest first, come to for a value of type t, or nil if its
// default stands. Mappings are only joined, so a key can occur more than once in the result.
// The walk merges those when it gets there, since only then does it know which keys are alike.
func (b binder) merge(nodes []*node, t reflect.Type) (merged *node) {
	form, hasMapping := b.formOf(t), slices.ContainsFunc(nodes, (*node).isMapping)
	for _, n := range nodes {
		n = b.fill(n)
		empty := b.isEmptyText(n, t)
		switch {
		case !b.inList && n.isBlank():
		case form == section && (n.isText() && hasMapping || empty): // A znode can have both data and children.
		case form == list && n.isMapping() && merged != nil && merged.isText() && merged.source == n.source: // a=x,y beats a[0]
		case !b.inList && n.isNull(), empty && form == plain && pointee(t).Kind() != reflect.String:
			merged = nil
		default:
			next := *n
			next.children = slices.Clip(n.children)
			if n.isMapping() && merged != nil && merged.isMapping() {
				next.children = append(merged.children, n.children...)
			}
			merged = &next
		}
	}
	return merged
}

// fill returns n with its placeholders filled in, or with the reason why they cannot be.
func (b binder) fill(n *node) *node {
	wanted := b.filler != nil && !n.filled && (n.isText() || n.isString()) && !n.isVariable()
	if !wanted || !b.Placeholders && n.source.Syntax != Properties || !strings.Contains(n.value.text, "${") {
		return n
	}
	filled := *n
	filled.filled = true
	filled.value.tag = textTag // What it has now become may be a number.
	text, err := b.filler.fill(n.value.text, 0)
	if err != nil {
		filled.fault = err
	} else {
		filled.value.text = text
	}
	return &filled
}

// isEmptyText reports whether n is blank text that says nothing to a value of type t. A type that decodes
// itself gets an empty string of YAML or JSON as it is.
func (b binder) isEmptyText(n *node, t reflect.Type) bool {
	t = pointee(t)
	if !n.isText() && (!n.isString() || readsText(t) || b.syntax.decoderOf(t) != "") {
		return false
	}
	return strings.TrimSpace(n.value.text) == ""
}

// split returns n under the key name. If its key goes on with a rest, the result is a mapping
// that holds n under that rest, so a.b=1 becomes a: {b: 1}.
func (n *node) split(name, rest string) *node {
	outer := *n
	outer.key.text = name
	if rest != "" {
		inner := *n
		inner.key.text, inner.key.tag = rest, textTag
		outer.kind, outer.value, outer.children = mapping, scalar{}, []*node{&inner}
	}
	return &outer
}

// elements returns what is said about each element, if n is a list. Indexed keys make one if
// those of the strongest source count from 0 with no gap, so a large index costs nothing.
func (n *node) elements() (all [][]*node, ok bool) {
	if !n.isMapping() {
		return slices.Collect(slices.Chunk(n.children, 1)), n.kind == sequence
	}
	byIndex := make(map[int][]*node)
	for _, child := range n.children {
		if child.source == n.source {
			first, rest := cut(child.key.text)
			i, err := strconv.Atoi(first)
			if err != nil || !child.hasPath() {
				return nil, false
			}
			byIndex[i] = append(byIndex[i], child.split(first, rest))
		}
	}
	for byIndex[len(all)] != nil {
		all = append(all, byIndex[len(all)])
	}
	return all, len(all) > 0 && len(all) == len(byIndex)
}
