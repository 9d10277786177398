package hold

import (
	"context"
	"time"

	"github.com/zkdocent/docent/internal/blocks/znodes"
)

// An Option configures how a hold is asked for.
type Option func(*Options)

// Options are what the options of package recipes set.
type Options struct {
	Label   string
	Data    []byte         // nil stands for the process's identity, with the label
	MaxWait *time.Duration // nil if there is no bound
}

// With returns o with the options applied.
func (o Options) With(opts []Option) Options {
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

func (o Options) waits() bool { return o.MaxWait == nil || *o.MaxWait > 0 }

func (o Options) boundWait(ctx context.Context) (context.Context, context.CancelFunc) {
	if o.MaxWait == nil || !o.waits() {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, *o.MaxWait)
}

func (o Options) ticketData() []byte {
	if o.Data != nil {
		return o.Data
	}
	return znodes.EncodeIdentity(o.Label)
}
