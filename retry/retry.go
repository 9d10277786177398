// Package retry says how long to wait between attempts, and when to give up.
//
// A [Policy] is an immutable value, so goroutines and clients can share one.
// Without a limit it lasts until the context of the call ends.
package retry

import (
	"time"

	"github.com/cenkalti/backoff/v4"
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
	exact          bool // without jitter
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
	p := Policy{base: delay, maxDelay: delay, exact: true}.with(opts)
	p.maxDelay = min(p.maxDelay, delay) // so that it never doubles
	return p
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

// WithoutJitter makes every delay of an exponential policy exact.
func WithoutJitter() Option {
	return func(p *Policy) { p.exact = true }
}

// WithMaxRetries gives up after n retries, which makes n+1 attempts.
func WithMaxRetries(n int) Option {
	return func(p *Policy) { p.maxRetries = &n }
}

// WithMaxElapsed gives up once d has passed since the first attempt failed.
func WithMaxElapsed(d time.Duration) Option {
	return func(p *Policy) { p.maxElapsed = &d }
}

// Delay returns how long to wait after the given number of retries, which is zero
// when only the first attempt has failed. It ignores the policy's limits.
func (p Policy) Delay(retries int) time.Duration {
	if p.base == 0 {
		p = Exponential(defaultBase, WithMaxDelay(defaultMaxDelay))
	}
	// The library caps before it jitters. Stopping at two thirds keeps the
	// longest delays spread out below the cap instead of piled up on it.
	longest, jitter := p.maxDelay/3*2, backoff.DefaultRandomizationFactor
	if p.exact {
		longest, jitter = p.maxDelay, 0
	}
	delays := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(min(p.base, longest)),
		backoff.WithMultiplier(2),
		backoff.WithRandomizationFactor(jitter),
		backoff.WithMaxInterval(longest),
		backoff.WithMaxElapsedTime(0),
	)
	const doublingsToAnyCap = 64
	for range min(retries, doublingsToAnyCap) {
		delays.NextBackOff()
	}
	return min(delays.NextBackOff(), p.maxDelay)
}

// Next is Delay within the policy's limits, given the time since the first attempt
// failed. It returns false if the policy gives up.
func (p Policy) Next(retries int, elapsed time.Duration) (time.Duration, bool) {
	switch {
	case p.maxRetries != nil && retries >= *p.maxRetries:
		return 0, false
	case p.maxElapsed == nil:
		return p.Delay(retries), true
	case elapsed >= *p.maxElapsed:
		return 0, false
	}
	return min(p.Delay(retries), *p.maxElapsed-elapsed), true
}
