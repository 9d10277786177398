package naming

import (
	"slices"
	"sort"
	"strings"
)

// A child is what a follower makes of a node. Its ID is the node's name.
type child interface{ id() string }

// An edit replaces, adds or removes the child of one ID.
type edit[T child] struct {
	id      string
	child   T
	removal bool
}

// find looks for an ID in a slice that is sorted by ID.
func find[T child](children []T, id string) (index int, found bool) {
	return slices.BinarySearchFunc(children, id, func(c T, id string) int { return strings.Compare(c.id(), id) })
}

const pageSize = 256

// A sorted is children in the order of their IDs. It never changes, so readers need no lock. It
// has them in pages, and an edited copy shares those that it has not touched.
type sorted[T child] struct {
	pages [][]T // none is empty
	ends  []int // how many children there are up to the end of each page
}

func (s *sorted[T]) len() int {
	if len(s.ends) == 0 {
		return 0
	}
	return s.ends[len(s.ends)-1]
}

func (s *sorted[T]) at(i int) T {
	page, _ := slices.BinarySearch(s.ends, i+1)
	return s.pages[page][len(s.pages[page])-(s.ends[page]-i)]
}

func (s *sorted[T]) get(id string) (c T, found bool) {
	i := sort.Search(s.len(), func(i int) bool { return s.at(i).id() >= id })
	if i == s.len() || s.at(i).id() != id {
		return c, false
	}
	return s.at(i), true
}

func (s *sorted[T]) any(match func(T) bool) bool {
	return slices.ContainsFunc(s.pages, func(page []T) bool { return slices.ContainsFunc(page, match) })
}

func (s *sorted[T]) values(yield func(T) bool) { s.any(func(c T) bool { return !yield(c) }) }

// edited returns a copy with edits applied, which must be sorted by ID.
func (s *sorted[T]) edited(edits []edit[T]) *sorted[T] {
	next := &sorted[T]{make([][]T, 0, len(s.pages)+1), make([]int, 0, len(s.pages)+1)}
	for _, page := range s.pages {
		n := 0
		for n < len(edits) && edits[n].id <= page[len(page)-1].id() {
			n++
		}
		next.add(merged(page, edits[:n]))
		edits = edits[n:]
	}
	next.add(merged(nil, edits))
	return next
}

// add is for a list that nobody reads yet. It joins small pages, and splits a large one.
func (s *sorted[T]) add(children []T) {
	if last := len(s.pages) - 1; last >= 0 && len(children) > 0 && len(s.pages[last])+len(children) <= pageSize {
		s.pages[last], s.ends[last] = slices.Concat(s.pages[last], children), s.ends[last]+len(children)
		return
	}
	for page := range slices.Chunk(children, pageSize) {
		s.pages, s.ends = append(s.pages, page), append(s.ends, s.len()+len(page))
	}
}

func merged[T child](page []T, edits []edit[T]) (next []T) {
	if len(edits) == 0 {
		return page
	}
	for _, e := range edits {
		i, found := find(page, e.id)
		next, page = append(next, page[:i]...), page[i:]
		if found {
			page = page[1:]
		}
		if !e.removal {
			next = append(next, e.child)
		}
	}
	return append(next, page...)
}
