package shard

import (
	"maps"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
)

// A census is what the znodes say about the shards. It decodes a node only when that
// changes. Its maps are by the nodes' paths.
type census struct {
	layout      layout
	settings    []byte
	unreadable  map[string]error
	workers     map[string]string
	tickets     map[string]Placement
	assignments map[string]namedAssignment
}

type namedAssignment struct {
	id string
	assignment
}

func newCensus(l layout) *census {
	return &census{
		layout: l, unreadable: map[string]error{}, workers: map[string]string{},
		tickets: map[string]Placement{}, assignments: map[string]namedAssignment{},
	}
}

func (c *census) apply(changes []recipes.Change) {
	for _, change := range changes {
		c.remove(change.Path)
		if change.Kind != recipes.NodeRemoved {
			c.add(change.New)
		}
	}
}

func (c *census) add(node client.Entry) {
	if node.Err != nil {
		c.unreadable[node.Path] = node.Err
	} else if node.Path == c.layout.workers() {
		c.settings = node.Data
	} else if index, ok := c.layout.shardOf(node.Path); ok {
		c.tickets[node.Path] = Placement{Index: index, Owner: string(node.Data), Token: node.Stat.Czxid}
	} else if id, ok := c.layout.workerIn(node); ok {
		c.workers[node.Path] = id
	} else if id, ok := idIn(c.layout.assignments(), node.Path); ok {
		c.assignments[node.Path] = namedAssignment{id, decodeAssignment(node.Data)}
	}
}

func (c *census) remove(path string) {
	if path == c.layout.workers() {
		c.settings = nil
	}
	delete(c.unreadable, path)
	delete(c.workers, path)
	delete(c.tickets, path)
	delete(c.assignments, path)
}

// status returns the same for the same znodes, in whatever order they were added.
func (c *census) status() (Status, error) {
	if len(c.unreadable) > 0 {
		return Status{}, c.unreadable[slices.Min(slices.Collect(maps.Keys(c.unreadable)))]
	}
	count, err := decodeCount(c.settings)
	if err != nil {
		return Status{}, err
	}
	s := Status{Shards: slices.Grow([]Placement(nil), count), Workers: slices.Sorted(maps.Values(c.workers))}
	for index := range count {
		s.Shards = append(s.Shards, Placement{Index: index})
	}
	for _, ticket := range c.tickets {
		// The oldest ticket holds.
		if i := ticket.Index; i < count && (s.Shards[i].Token == 0 || ticket.Token < s.Shards[i].Token) {
			s.Shards[i] = ticket
		}
	}
	for _, path := range slices.Sorted(maps.Keys(c.assignments)) {
		a := c.assignments[path]
		for _, index := range a.among(count).Shards {
			s.Shards[index].Assignee = a.id
		}
	}
	return s, nil
}
