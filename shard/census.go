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
	drained     map[string]string
	failures    map[string][]failure
}

type namedAssignment struct {
	id string
	assignment
}

func newCensus(l layout) *census {
	return &census{
		layout: l, unreadable: map[string]error{}, workers: map[string]string{},
		tickets: map[string]Placement{}, assignments: map[string]namedAssignment{},
		drained: map[string]string{}, failures: map[string][]failure{},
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
	if id, ok := idIn(c.layout.drains(), node.Path); ok {
		c.drained[node.Path] = id
	} else if node.Err != nil {
		c.unreadable[node.Path] = node.Err
	} else if node.Path == c.layout.workers() {
		c.settings = node.Data
	} else if index, ok := c.layout.shardOf(node.Path); ok {
		c.tickets[node.Path] = Placement{Index: index, Owner: string(node.Data), Token: node.Stat.Czxid}
	} else if id, ok := c.layout.workerIn(node); ok {
		c.workers[node.Path] = id
	} else if id, ok := idIn(c.layout.assignments(), node.Path); ok {
		c.assignments[node.Path] = namedAssignment{id, decodeAssignment(node.Data)}
	} else if _, ok := idIn(c.layout.failures(), node.Path); ok {
		c.failures[node.Path] = decodeFailures(node.Data)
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
	delete(c.drained, path)
	delete(c.failures, path)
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
	s.Drained = slices.Sorted(maps.Values(c.drained))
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
	for _, path := range slices.Sorted(maps.Keys(c.failures)) {
		for _, f := range c.failures[path] {
			if f.Shard >= 0 && f.Shard < count && s.Shards[f.Shard].Token == f.Token {
				s.Shards[f.Shard].Failures = f.Count
				s.Shards[f.Shard].Error = f.Error
			}
		}
	}
	return s, nil
}
