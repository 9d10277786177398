package testkit

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/chans"
)

// A Future is a call that runs beside the test.
type Future[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// Go starts call.
func Go[T any](call func() (T, error)) *Future[T] {
	f := &Future[T]{done: make(chan struct{})}
	go func() {
		defer close(f.done)
		f.value, f.err = call()
	}()
	return f
}

// Returned reports whether the call has returned.
func (f *Future[T]) Returned() bool { return chans.Closed(f.done) }

// Value waits for the call, which must succeed.
func (f *Future[T]) Value(t testing.TB) T {
	t.Helper()
	require.NoError(t, f.Err(t))
	return f.value
}

// Err waits for the call and returns its error.
func (f *Future[T]) Err(t testing.TB) error {
	t.Helper()
	Receive(t, f.done)
	return f.err
}
