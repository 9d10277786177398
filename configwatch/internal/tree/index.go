package tree

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An index finds a property by its name, with no Go type to go by. Placeholders and profiles need that.
// It never joins the keys of nested mappings, since a long key could then be copied for each of many values.
type index struct {
	root     *node
	children map[*node]map[string][]int // their places, by their relaxed keys; made for a node when it is first searched
	usage    *usage                     // A search counts against the limit on bytes.
}

// newIndex indexes the documents, of which the later are stronger.
func newIndex(documents []*document, u *usage) *index {
	root := &node{kind: mapping}
	for _, d := range documents {
		if d.root.isMapping() {
			root.children = append(root.children, d.root.children...)
		}
	}
	return &index{root: root, children: make(map[*node]map[string][]int), usage: u}
}

// value returns the strongest plain value with that name, or nil.
func (ix *index) value(name string) *node {
	if stepsOf(name) > maxDepth {
		return nil
	}
	return ix.valueUnder(ix.root, name, !canonicalName.MatchString(name))
}

// list returns the elements of the list with that name, whether it is written with commas or with indexes.
func (ix *index) list(name string) (elements []*node) {
	if n := ix.value(name); n != nil {
		return []*node{n}
	}
	for {
		n := ix.value(fmt.Sprintf("%s[%d]", name, len(elements)))
		if n == nil {
			return elements
		}
		elements = append(elements, n)
	}
}

// valueUnder tries each start of the name as a key of parent. Of the children that lead to a value, the
// last one wins.
func (ix *index) valueUnder(parent *node, name string, exact bool) (found *node) {
	if name == "" && parent.isScalar() {
		return parent
	}
	best := -1
	for end := 1; end <= len(name) && !parent.isScalar(); end++ {
		if end < len(name) && name[end] != '.' && name[end] != '[' {
			continue
		}
		start, rest := name[:end], strings.TrimPrefix(name[end:], ".")
		if ix.usage.add(0, len(start)) != nil {
			return nil
		}
		for _, at := range slices.Backward(ix.childrenOf(parent)[relaxPath(start)]) {
			child := parent.children[at]
			if at < best || ix.usage.add(0, 1) != nil {
				break
			}
			if exact && parent.isMapping() && child.key.text != start {
				continue
			}
			if below := ix.valueUnder(child, rest, exact); below != nil {
				best, found = at, below
			}
		}
	}
	return found
}

func (ix *index) childrenOf(parent *node) map[string][]int {
	if len(parent.children) > 0 && ix.children[parent] == nil {
		byKey := make(map[string][]int, len(parent.children))
		for at, child := range parent.children {
			key := relaxPath(child.key.text)
			if !parent.isMapping() {
				key = strconv.Itoa(at)
			}
			byKey[key] = append(byKey[key], at)
		}
		ix.children[parent] = byKey
	}
	return ix.children[parent]
}
