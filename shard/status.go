package shard

import (
	"maps"
	"slices"
)

// A Status says who owns what. It is for routing and for people: whether a worker may
// work on a shard is for its function's context to say. Other processes chose the IDs in
// it, so escape them before you print them.
type Status struct {
	Shards  []Placement // by index, so its length is the count; empty if no worker has ever run
	Workers []string    // the IDs of those that have joined, with shards or not, sorted
	Drained []string    // the IDs that [Drain] keeps shards from, joined or not, sorted

	// Err is set only by [Observe]. The fields above are then the last that were known, and
	// Err says why: it matches [client.ErrConnectionLost] during an outage.
	Err error
}

// A Placement says where one shard is.
type Placement struct {
	Index int
	Owner string // empty if it has none; one that has crashed is named until its session expires
	Token int64  // the owner's

	// Assignee is the worker that should own it. That is not the owner while the shard
	// moves, or while it is kept for a worker that is absent.
	Assignee string

	// Failures counts how often in a row the owner's function has failed, and Error is the start of the last
	// error. Both are zero again once a call has returned nil, or has lasted as long as the longest back-off.
	Failures int
	Error    string
}

// Locate returns the placement of the key's shard. It reports false if that has no owner.
func (s Status) Locate(key string) (Placement, bool) {
	if len(s.Shards) == 0 {
		return Placement{}, false
	}
	p := s.Shards[Index(key, len(s.Shards))]
	return p, p.Owner != ""
}

// Settled reports whether nothing is left to move: every shard is owned by the worker that
// it is assigned to, and the shares of the workers that are not drained differ by one at most. It
// says nothing of [Placement.Failures].
func (s Status) Settled() bool {
	if len(s.Shards) == 0 || s.Err != nil {
		return false
	}
	shares := make(map[string]int, len(s.Workers))
	for _, id := range s.Workers {
		if !slices.Contains(s.Drained, id) {
			shares[id] = 0
		}
	}
	for _, p := range s.Shards {
		if _, joined := shares[p.Owner]; !joined || p.Owner != p.Assignee {
			return false
		}
		shares[p.Owner]++
	}
	sizes := slices.Collect(maps.Values(shares))
	return slices.Max(sizes)-slices.Min(sizes) <= 1
}
