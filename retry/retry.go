// Package retry says how long to wait between attempts, and when to give up.
//
// A [Policy] is an immutable value, so goroutines and clients can share one.
// Without a limit it lasts until the context of the call ends.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/zkdocent/docent/internal/limits"
)

const (
	defaultBase     = 50 * time.Millisecond
	defaultMaxDelay = 2 * time.Second

	// minDelay keeps a zero or negative delay from becoming a busy loop.
	minDelay = time.Millisecond
)

// A Policy describes a series of delays. The zero Policy is the default: it is
// exponential from 50 ms to 2 s, and has no limit.
type Policy struct {
	base, maxDelay time.Duration
	constant       bool
	maxRetries     *int
	maxElapsed     *time.Duration
}

// An Option adjusts a Policy.
type Option func(*Policy)

// Exponential starts at base and doubles after each attempt. Every delay is
// jittered by up to half, so that clients which failed together do not return
// together. The cap is 32 times base, unless [WithMaxDelay] sets another.
//
// Curator's usual policy is Exponential(time.Second, WithMaxRetries(3)).
func Exponential(base time.Duration, opts ...Option) Policy {
	base = max(base, minDelay)
	return Policy{base: base, maxDelay: max(base, 32*base)}.with(opts)
}

// Constant waits the same time after every attempt.
func Constant(delay time.Duration, opts ...Option) Policy {
	delay = max(delay, minDelay)
	return Policy{base: delay, maxDelay: delay, constant: true}.with(opts)
}

func (p Policy) with(opts []Option) Policy {
	for _, opt := range opts {
		opt(&p)
	}
	return p
}

// WithMaxDelay caps each delay, jitter included.
func WithMaxDelay(d time.Duration) Option {
	return func(p *Policy) { p.maxDelay = max(d, minDelay) }
}

// WithMaxRetries gives up after n retries, which makes n+1 attempts.
func WithMaxRetries(n int) Option {
	return func(p *Policy) { p.maxRetries = &n }
}

// WithMaxElapsed gives up once d has passed since the schedule started.
func WithMaxElapsed(d time.Duration) Option {
	return func(p *Policy) { p.maxElapsed = &d }
}

// WithoutLimits marks work that must outlast any outage. A schedule started
// with the returned context takes its policy's delays and ignores its limits.
func WithoutLimits(ctx context.Context) context.Context { return limits.Lift(ctx) }

// A Schedule is one run of a Policy. It belongs to one goroutine.
type Schedule struct {
	policy  Policy
	delays  backoff.BackOff
	started time.Time
	retries int
}

// Start begins a schedule for work that is done under ctx.
func (p Policy) Start(ctx context.Context) *Schedule {
	if p.base == 0 {
		p = Exponential(defaultBase, WithMaxDelay(defaultMaxDelay))
	}
	if limits.Lifted(ctx) {
		p.maxRetries, p.maxElapsed = nil, nil
	}
	return &Schedule{policy: p, delays: p.backOff(), started: time.Now()}
}

func (p Policy) backOff() backoff.BackOff {
	if p.constant {
		return backoff.NewConstantBackOff(p.base)
	}
	// The library caps before it jitters. Stopping at two thirds keeps the
	// longest delays spread out below the cap instead of piled up on it.
	longest := p.maxDelay / 3 * 2
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(min(p.base, longest)),
		backoff.WithMultiplier(2),
		backoff.WithMaxInterval(longest),
		backoff.WithMaxElapsedTime(0),
	)
}

// Next returns the delay before the next attempt, or false if there is none.
func (s *Schedule) Next() (time.Duration, bool) {
	if limit := s.policy.maxRetries; limit != nil && s.retries >= *limit {
		return 0, false
	}
	s.retries++
	delay := min(s.delays.NextBackOff(), s.policy.maxDelay)
	if limit := s.policy.maxElapsed; limit != nil {
		left := *limit - time.Since(s.started)
		if left <= 0 {
			return 0, false
		}
		delay = min(delay, left)
	}
	return delay, true
}

// Wait sleeps for the next delay. It returns false if the policy has given up
// or ctx has ended.
func (s *Schedule) Wait(ctx context.Context) bool {
	delay, ok := s.Next()
	if !ok {
		return false
	}
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
