package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/zkdocent/docent/client"
)

// A subject is something that every member watches. After a few changes, all must
// come to see the truth before there is another, so no later event can make up for
// one that was lost.
type subject struct {
	name   string
	change func(ctx context.Context, m *member, serial int) error
	truth  func(context.Context) (string, error)
	// watch starts a member's watcher, which lasts until life ends.
	watch func(ctx, life context.Context, m *member) (view, error)
}

// A view says what a watcher sees now.
type view func() string

const stale = "stale"

func (r *run) addSubject(ctx context.Context, s subject) error {
	life, stop := context.WithCancel(r.life)
	r.closers = append(r.closers, stop)
	views := make([]view, len(r.members))
	for i, m := range r.members {
		var err error
		if views[i], err = s.watch(ctx, life, m); err != nil {
			return err
		}
	}
	serial := 0
	r.addDirector(s.name, func(ctx context.Context) (bool, error) {
		for range 1 + rand.N(2) {
			m := anyOf(r.members)
			calling, cancel := r.call(ctx, m)
			serial++
			err := unexcused(calling, s.change(calling, m, serial), client.ErrOutcomeUnknown)
			cancel()
			if err != nil {
				return false, fmt.Errorf("%v: %w", m, err)
			}
		}
		err := r.converge(ctx, s, views)
		return err == nil, unexcused(ctx, err)
	})
	return nil
}

// converge has no deadline of its own: the wait for progress after a wave has one.
func (r *run) converge(ctx context.Context, s subject, views []view) error {
	complain := time.Now().Add(r.stretch(patience / 2))
	for r.pause(ctx, 50*time.Millisecond) {
		if err := r.operator.Sync(ctx, "/"); err != nil {
			return err
		}
		truth, err := s.truth(ctx)
		if err != nil {
			return err
		}
		behind := make(map[int]string)
		for i, view := range views {
			if seen := view(); seen != truth {
				behind[i] = seen
			}
		}
		if len(behind) == 0 {
			return nil
		}
		if time.Now().After(complain) {
			complain = complain.Add(r.stretch(patience))
			fmt.Fprintf(r.out, "%s is %s, but these clients see %v\n", s.name, truth, behind)
		}
	}
	return ctx.Err()
}

// newest returns a view of the last value that has come from an Observe.
func newest[T any](updates <-chan T, render func(T) string) view {
	last := "nothing yet"
	return func() string {
		select {
		case value, open := <-updates:
			last = "closed"
			if open {
				last = render(value)
			}
		default:
		}
		return last
	}
}
