package tree

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

// entries merges the children of a mapping into the entries of a map, whose values are of
// type t and whose defaults have the known keys. The entries keep the order of the sources.
func (b binder) entries(n *node, t reflect.Type, known []string) (entries []*node, _ error) {
	values := b.formOf(t)
	children, err := b.asPaths(n.children, t)
	if err != nil {
		return nil, err
	}
	valued := make(map[spot[string]]bool)
	for _, child := range children {
		if first, rest := cut(child.key.text); values == open && child.hasPath() && rest == "" && !child.isMapping() {
			valued[spot[string]{first, child.source}] = true
		}
	}
	defaults, byKey := len(known), make(map[string][]*node)
	for _, child := range children {
		form := values
		if first, _ := cut(child.key.text); valued[spot[string]{first, child.source}] {
			form = plain // a=1 leaves no room for a mapping, so a.b=2 keeps its dot.
		}
		key, rest := child.mapKey(form, known)
		if byKey[key] == nil {
			known = append(known, key)
		}
		byKey[key] = append(byKey[key], child.split(key, rest))
	}
	for _, key := range known[defaults:] {
		if entry := b.merge(byKey[key], t); entry != nil {
			entry.key = byKey[key][0].key // A variable cannot know the key's type, so the first source says it.
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// asPaths makes the children of YAML and JSON mappings read as the properties that Spring makes of them.
// What is nested under a key gets a path, if a value of type t has no parts that could take it:
// {com: {shop: debug}} becomes com.shop=debug.
func (b binder) asPaths(children []*node, t reflect.Type) (paths []*node, _ error) {
	for _, child := range children {
		if !b.isTooDeepFor(t, child) && !child.needsPath(b.formOf(t)) {
			paths = append(paths, child)
			continue
		}
		var err error
		paths, err = b.appendPaths(paths, t, child, child.key.text)
		if err != nil {
			return nil, err
		}
	}
	return paths, nil
}

var endsWithIndex = regexp.MustCompile(`\[\d+]$`)

// needsPath reports whether n's key, in a map with such values, makes sense only as a path. Any other key of
// YAML or JSON keeps its dots, as a host's name must.
func (n *node) needsPath(values form) bool {
	switch key := n.key.text; {
	case n.hasPath():
		return false
	case isBracketed(key):
		return true
	case values == section: // as in "eu.size: 3"
		isValue := n.kind == sequence || n.isScalar() && !n.isNull() && n.value.text != ""
		return isValue && stepsOf(key) > 0
	default:
		return values == list && endsWithIndex.MatchString(key)
	}
}

// isTooDeepFor reports whether n has parts for which a value of type t has no place.
func (b binder) isTooDeepFor(t reflect.Type, n *node) bool {
	if n.isScalar() || b.syntax.decoderOf(pointee(t)) != "" {
		return false
	}
	form := b.formOf(t)
	return form == plain || form == list && n.isMapping()
}

func (b binder) appendPaths(paths []*node, t reflect.Type, n *node, path string) (_ []*node, err error) {
	if !b.isTooDeepFor(t, n) {
		leaf := *n
		leaf.key = scalar{text: path, tag: textTag}
		return append(paths, &leaf), nil
	}
	for i, child := range n.children {
		inner := joinKeys(path, child.key.text)
		if !n.isMapping() {
			inner = path + "." + strconv.Itoa(i)
		}
		if err := b.usage.add(0, len(inner)); err != nil {
			return nil, child.fail(err.Error(), err)
		}
		paths, err = b.appendPaths(paths, t, child, inner)
		if err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// A spot is a field or a map's key in one source.
type spot[K comparable] struct {
	at     K
	source *document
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
