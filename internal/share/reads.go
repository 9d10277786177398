package share

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/zkdocent/docent/internal/errs"
)

// A series is the reads of one key, which run one at a time.
type series[V any] struct {
	begun atomic.Uint64 // counts the reads that have started

	init sync.Once
	lock *semaphore.Weighted // guards the rest; a caller can stop waiting for it

	number uint64 // of the last read whose result may be shared, from 1
	value  V
	err    error
}

// Read lets a crowd of callers share a few reads, rather than make one each. It returns the result
// of a read that began after Read was called, so that is as fresh as one of the caller's own.
//
// The result may come from another caller's function, so the key must say all that it depends on.
// Nobody may change the value.
func Read[V any, K comparable](ctx context.Context, scope Scope, key K, read func() (V, error)) (V, error) {
	s, _, leave := Join[series[V]](scope, key)
	defer leave()
	tooEarly := s.begun.Load()
	s.init.Do(func() { s.lock = semaphore.NewWeighted(1) })
	if s.lock.Acquire(ctx, 1) != nil {
		var none V
		return none, errs.FromContext(ctx)
	}
	defer s.lock.Release(1)
	if s.number > tooEarly {
		return s.value, s.err
	}
	number := s.begun.Add(1)
	value, err := read()
	if ctx.Err() == nil { // Otherwise the error may be this caller's alone.
		s.number, s.value, s.err = number, value, err
	}
	return value, err
}
