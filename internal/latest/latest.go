// Package latest is the one implementation of Observe: a stream of states in
// which a slow reader misses old values and never holds up the writer.
package latest

import (
	"context"
	"sync"
)

// A Value holds a state and passes each new one to its observers. The zero
// Value is ready to use. It runs no goroutine.
type Value[T any] struct {
	mu        sync.Mutex
	current   T
	build     func() T // if set, current is outdated
	closed    bool
	observers map[chan T]func() bool // each with the stop of its AfterFunc
}

// Get returns the current state.
func (v *Value[T]) Get() T {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.get()
}

// get needs v.mu.
func (v *Value[T]) get() T {
	if v.build != nil {
		v.current, v.build = v.build(), nil
	}
	return v.current
}

// Set replaces the state, and with it whatever an observer has not yet read.
func (v *Value[T]) Set(state T) { v.SetLazily(func() T { return state }) }

// SetLazily is Set for a state that is costly to build. Build is called once at most, when
// someone first looks, and under v's lock.
func (v *Value[T]) SetLazily(build func() T) {
	v.mu.Lock()
	defer v.mu.Unlock()
	var outdated T
	v.current, v.build = outdated, build
	for ch := range v.observers {
		select {
		case <-ch:
		default:
		}
		ch <- v.get()
	}
}

// Observe returns a channel that starts with the current state, and closes
// when ctx ends or v is closed.
func (v *Value[T]) Observe(ctx context.Context) <-chan T {
	ch := make(chan T, 1)
	stop := context.AfterFunc(ctx, func() { v.forget(ch) })

	v.mu.Lock()
	ch <- v.get()
	if v.observers == nil {
		v.observers = make(map[chan T]func() bool)
	}
	v.observers[ch] = stop
	closed := v.closed
	v.mu.Unlock()

	// The AfterFunc may have run before there was anything to forget.
	if closed || ctx.Err() != nil {
		v.forget(ch)
	}
	return ch
}

func (v *Value[T]) forget(ch chan T) {
	v.mu.Lock()
	stop, ok := v.observers[ch]
	delete(v.observers, ch)
	v.mu.Unlock()
	if ok {
		stop()
		close(ch)
	}
}

// Close closes every observer's channel. The last state can still be read.
func (v *Value[T]) Close() {
	v.mu.Lock()
	observers := v.observers
	v.observers, v.closed = nil, true
	v.mu.Unlock()
	for ch, stop := range observers {
		stop()
		close(ch)
	}
}

// Stream is Observe for a state that is not known yet. It calls produce on a goroutine of its own,
// which must return when ctx ends. The channel starts with the first state that produce sets, and
// closes when ctx ends or produce has returned.
func Stream[T any](ctx context.Context, produce func(*Value[T])) <-chan T {
	v := new(Value[T])
	states := v.Observe(ctx)
	<-states // The zero state would be taken for a real one.
	go func() {
		defer v.Close()
		produce(v)
	}()
	return states
}
