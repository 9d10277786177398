package shard

import (
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
)

// MaxCount is the greatest number of shards. A worker that is alone holds them all, and
// a session has room for only so many nodes.
const MaxCount = 10_000

var (
	// ErrCountMismatch means that the workers on the path have another number of shards.
	ErrCountMismatch = errors.New("the workers disagree on the number of shards")
	// ErrIDInUse means that a running worker on the path has the same ID.
	ErrIDInUse = errors.New("the worker ID is in use")
	// ErrLeft ends the Run of a worker that [Worker.Leave] was called on.
	ErrLeft = errors.New("the worker has left for good")
	// ErrLost means that a shard was lost before its function returned.
	ErrLost = recipes.ErrLost
	// ErrIncompatible means that something else is using the path.
	ErrIncompatible = recipes.ErrIncompatible
)

// A Shard is what a worker's function is given to work on.
type Shard struct {
	Index int // from 0 to one less than the count

	// Token is greater than that of every earlier owner of this shard. Pass it to the
	// resource that you write to, and have that refuse a token lower than one it has seen.
	Token int64

	// These are nil in a Shard that a user's test has made.
	hold   *recipes.Hold
	worker *Worker
}

// Guard returns a step for [client.Client.Multi] which lets the transaction commit only
// while this worker owns the shard. A shard that must move is still owned until its
// function returns, so the function can save its progress after its context has ended.
func (s Shard) Guard() client.Op {
	if s.hold == nil {
		return client.Op{} // Multi refuses an empty step.
	}
	return s.hold.Guard()
}

// Err is nil while this worker owns the shard, and matches [ErrLost] once it has lost it.
// It reads the clock, so it is right straight after a process pause, when the function's
// context may not have been cancelled yet.
func (s Shard) Err() error {
	if s.hold == nil {
		return nil
	}
	return s.hold.Err()
}
