package shard

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/syntax"
)

// A layout is the path of a set of shards, and names the znodes under it.
type layout string

func (l layout) workers() string     { return syntax.Child(string(l), "workers") }
func (l layout) assigner() string    { return syntax.Child(string(l), "assigner") }
func (l layout) assignments() string { return syntax.Child(string(l), "assignments") }
func (l layout) shards() string      { return syntax.Child(string(l), "shards") }
func (l layout) drains() string      { return syntax.Child(string(l), "drained") }
func (l layout) failures() string    { return syntax.Child(string(l), "failures") }

// progress has a directory for each count, since another count puts other keys into a shard.
func (l layout) progress(count int) string {
	return path.Join(string(l), "progress", strconv.Itoa(count))
}

func (l layout) worker(id string) string     { return syntax.Child(l.workers(), nameOf(id)) }
func (l layout) assignment(id string) string { return syntax.Child(l.assignments(), nameOf(id)) }
func (l layout) drain(id string) string      { return syntax.Child(l.drains(), nameOf(id)) }
func (l layout) failuresOf(id string) string { return syntax.Child(l.failures(), nameOf(id)) }
func (l layout) shard(index int) string      { return syntax.Child(l.shards(), strconv.Itoa(index)) }

// workerIn returns the ID of the worker whose node this is. A persistent node is nobody's.
func (l layout) workerIn(node client.Entry) (id string, ok bool) {
	id, ok = idIn(l.workers(), node.Path)
	return id, ok && node.Stat.EphemeralOwner != 0
}

// shardOf returns the index of the shard in whose line the node is a ticket.
func (l layout) shardOf(node string) (index int, ok bool) {
	if _, ok := znodes.ParseTicket(path.Base(node)); !ok {
		return 0, false
	}
	line := syntax.Parent(node)
	index, err := strconv.Atoi(path.Base(line))
	return index, err == nil && index >= 0 && line == l.shard(index)
}

// nameOf returns a name that ZooKeeper accepts, and that no other ID has.
func nameOf(id string) string {
	if id == "." || id == ".." {
		return strings.Repeat("%2E", len(id))
	}
	return url.PathEscape(id)
}

// idIn returns the ID that a node is named after, if it is such a child of dir.
func idIn(dir, node string) (id string, ok bool) {
	if syntax.Parent(node) != dir {
		return "", false
	}
	name := path.Base(node)
	id, err := url.PathUnescape(name)
	return id, err == nil && nameOf(id) == name
}

// settings is the data of the workers' parent: what they must agree on.
type settings struct {
	Count int `json:"count"`
}

// decodeCount returns 0 for a node with no data, which was made only as a parent.
func decodeCount(data []byte) (int, error) {
	var s settings
	if len(data) > 0 && (json.Unmarshal(data, &s) != nil || s.Count < 1 || s.Count > MaxCount) {
		return 0, fmt.Errorf("%w: its child \"workers\" does not hold a number of shards", ErrIncompatible)
	}
	return s.Count, nil
}

// A member is the data of a worker's node.
type member struct {
	GraceMillis int64 `json:"grace_ms,omitempty"`
	Stopping    bool  `json:"stopping,omitempty"` // it only waits for its last functions to return
}

func (m member) grace() time.Duration { return time.Duration(m.GraceMillis) * time.Millisecond }

// decodeMember takes data that it cannot read for a worker with no grace period.
func decodeMember(data []byte) (m member) {
	if json.Unmarshal(data, &m) != nil {
		return member{}
	}
	return m
}

// An assignment lists the shards that one worker should own. It has a copy of the worker's
// grace period, which is needed when the worker's own node has gone.
type assignment struct {
	settings
	member
	AbsentSince time.Time `json:"absent_since,omitzero"`
	Shards      []int     `json:"shards"`
}

// decodeAssignment returns no shards if the data is damaged. The assigner then replaces it.
func decodeAssignment(data []byte) (a assignment) {
	outOfRange := func(index int) bool { return index < 0 || index >= a.Count }
	if json.Unmarshal(data, &a) != nil || slices.ContainsFunc(a.Shards, outOfRange) {
		return assignment{}
	}
	return a
}

// among returns no shards if the assignment is from a time when the count was another.
func (a assignment) among(count int) assignment {
	if a.Count != count {
		return assignment{}
	}
	return a
}

func encode[T settings | member | assignment | []failure](v T) []byte {
	data, _ := json.Marshal(v) // Numbers and a time of our era cannot fail.
	return data
}
