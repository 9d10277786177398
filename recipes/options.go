package recipes

import (
	"context"
	"time"
)

// An Option configures how a hold is asked for.
type Option func(*options)

type options struct {
	label   string
	data    []byte
	maxWait *time.Duration
}

// WithLabel puts a text of the caller's in its tickets, beside its host and
// pid, for [Line.Contenders] to show.
func WithLabel(label string) Option {
	return func(o *options) { o.label = label }
}

// WithData puts exactly these bytes in tickets, and no host, pid or label.
func WithData(data []byte) Option {
	data = append([]byte{}, data...)
	return func(o *options) { o.data = data }
}

// WithMaxWait bounds the wait for a hold, and not the work done under it. When
// it runs out, the error matches [context.DeadlineExceeded], and also [ErrHeld] if
// someone was ahead. Zero or less means waiting for no one.
func WithMaxWait(d time.Duration) Option {
	return func(o *options) { o.maxWait = &d }
}

func (o options) with(opts []Option) options {
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

func (o options) waits() bool { return o.maxWait == nil || *o.maxWait > 0 }

func (o options) boundWait(ctx context.Context) (context.Context, context.CancelFunc) {
	if o.maxWait == nil || !o.waits() {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, *o.maxWait)
}

func (o options) ticketData() []byte {
	if o.data != nil {
		return o.data
	}
	return encodeIdentity(o.label)
}
