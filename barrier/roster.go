package barrier

import (
	"cmp"
	"slices"
)

// A roster is the children of a barrier's path at one moment. It never changes, so
// members can share it.
type roster struct {
	names   []string          // of all children, sorted
	tickets map[string]ticket // by name
	others  []string          // the names that are no tickets'

	// line has the tickets in order of arrival. It leaves out those whose count differs
	// from the first one's, since they withdraw.
	line []ticket
}

func newRoster(names []string) *roster {
	slices.Sort(names)
	r := &roster{names: names, tickets: make(map[string]ticket)}
	for _, name := range names {
		if t, ok := parseTicket(name); ok {
			r.tickets[name] = t
			r.line = append(r.line, t)
		} else {
			r.others = append(r.others, name)
		}
	}
	slices.SortFunc(r.line, byArrival)
	if len(r.line) > 0 {
		count := r.line[0].count
		r.line = slices.DeleteFunc(r.line, func(t ticket) bool { return t.count != count })
	}
	return r
}

func byArrival(a, b ticket) int { return cmp.Compare(a.number, b.number) }

func (r *roster) has(name string) bool {
	_, found := slices.BinarySearch(r.names, name)
	return found
}
