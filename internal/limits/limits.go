// Package limits marks the contexts to which a retry policy's limits do not apply.
package limits

import "context"

type key struct{}

// Lift marks ctx.
func Lift(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// Restore undoes Lift, for a context that goes on to a user's code.
func Restore(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, nil) }

// Lifted reports whether ctx is marked.
func Lifted(ctx context.Context) bool { return ctx.Value(key{}) != nil }
