package recipes

import (
	"time"

	"github.com/zkdocent/docent/internal/blocks/hold"
)

// An Option configures how a hold is asked for.
type Option = hold.Option

// WithLabel puts a text of the caller's in its tickets, beside its host and
// pid, for [Line.Contenders] to show.
func WithLabel(label string) Option {
	return func(o *hold.Options) { o.Label = label }
}

// WithData puts exactly these bytes in tickets, and no host, pid or label.
func WithData(data []byte) Option {
	data = append([]byte{}, data...)
	return func(o *hold.Options) { o.Data = data }
}

// WithMaxWait bounds the wait for a hold, and not the work done under it. When
// it runs out, the error matches [context.DeadlineExceeded], and also [ErrHeld] if
// someone was ahead. Zero or less means waiting for no one.
func WithMaxWait(d time.Duration) Option {
	return func(o *hold.Options) { o.MaxWait = &d }
}
