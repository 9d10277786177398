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
		empty := n.isText() && strings.TrimSpace(n.value.text) == ""
		switch {
		case !b.inList && n.isBlank():
		case form == section && n.isText() && (hasMapping || empty): // a znode can have both data and children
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

// cut takes the first part off a path such as a.b, a[0] or [a.b].c.
func cut(path string) (first, rest string) {
	switch end := strings.IndexAny(path, ".["); {
	case end < 0:
		return path, ""
	case path[0] == '[':
		first, rest, _ = strings.Cut(path[1:], "]")
	default:
		first, rest = path[:end], path[end:]
	}
	return first, strings.TrimPrefix(rest, ".")
}

func startsWithNumber(path string) bool {
	first, _ := cut(path)
	return first != "" && strings.Trim(first, "-0123456789") == ""
}

// entries merges the children of a mapping into the entries of a map, whose values are of
// type t and whose defaults have the known keys. The entries keep the order of the sources.
func (b binder) entries(n *node, t reflect.Type, known []string) (entries []*node) {
	values, valued := b.formOf(t), make(map[spot[string]]bool)
	for _, child := range n.children {
		if first, rest := cut(child.key.text); values == open && child.hasPath() && rest == "" {
			valued[spot[string]{first, child.source}] = true
		}
	}
	defaults, byKey := len(known), make(map[string][]*node)
	for _, child := range n.children {
		form := values
		if first, _ := cut(child.key.text); valued[spot[string]{first, child.source}] {
			form = plain // a=1 leaves no room for a mapping, so a.b=2 keeps its dot
		}
		key, rest := child.mapKey(form, known)
		if byKey[key] == nil {
			known = append(known, key)
		}
		byKey[key] = append(byKey[key], child.split(key, rest))
	}
	for _, key := range known[defaults:] {
		if entry := b.merge(byKey[key], t); entry != nil {
			entry.key = byKey[key][0].key // whose type a variable cannot know
			entries = append(entries, entry)
		}
	}
	return entries
}

// A spot is a field or a map's key in one source.
type spot[K comparable] struct {
	at     K
	source *Tree
}

var asVariable = strings.NewReplacer("-", ".", "_", ".")

// mapKey divides n's key into the key of a map and the path within that entry. A plain
// value has no parts, so it gets the whole path, and a list gets all before its index.
func (n *node) mapKey(values form, known []string) (key, rest string) {
	if !n.hasPath() {
		return n.key.text, ""
	}
	if n.isVariable() { // which cannot spell every key, so it takes the longest known one that fits
		for _, candidate := range known {
			after, ok := strings.CutPrefix(n.key.text+".", asVariable.Replace(strings.ToLower(candidate))+".")
			if ok && len(candidate) > len(key) && (after == "" || values != plain) {
				key, rest = candidate, strings.TrimSuffix(after, ".")
			}
		}
		if key != "" {
			return key, rest
		}
	}
	var parts []string
	rest = n.key.text
	for {
		key, rest = cut(rest)
		parts = append(parts, key)
		atIndex := startsWithNumber(rest) && (rest[0] == '[' || n.isVariable()) // as in 10.0.0.1[0]
		if rest == "" || values == section || values == open || values == list && atIndex {
			return strings.Join(parts, "."), rest
		}
	}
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
