package recipes

import (
	"context"
	"time"
)

// An Option configures how a hold is asked for.
type Option func(*Options)

// Options is what a list of [Option] values adds up to.
type Options struct {
	label   string
	data    []byte
	maxWait *time.Duration
}

// WithLabel puts a text of the caller's in its tickets, beside its host and
// pid, for [Line.Contenders] to show.
func WithLabel(label string) Option {
	return func(o *Options) { o.label = label }
}

// WithData puts exactly these bytes in tickets, and no host, pid or label.
func WithData(data []byte) Option {
	data = append([]byte{}, data...)
	return func(o *Options) { o.data = data }
}

// WithMaxWait bounds the wait for a hold, and not the work done under it. When
// it runs out, the error matches [context.DeadlineExceeded]. Zero or less means
// waiting for no one: the error is then [ErrHeld].
func WithMaxWait(d time.Duration) Option {
	return func(o *Options) { o.maxWait = &d }
}

// With returns o with opts applied.
func (o Options) With(opts ...Option) Options {
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// Waits reports whether [WithMaxWait] leaves any time to wait for others.
func (o Options) Waits() bool { return o.maxWait == nil || *o.maxWait > 0 }

// BoundWait applies [WithMaxWait] to ctx.
func (o Options) BoundWait(ctx context.Context) (context.Context, context.CancelFunc) {
	if o.maxWait == nil || !o.Waits() {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, *o.maxWait)
}

// TicketData returns what a ticket is to hold.
func (o Options) TicketData() []byte {
	if o.data != nil {
		return o.data
	}
	return encodeIdentity(o.label)
}
