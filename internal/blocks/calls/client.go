// Package calls has what Docent's own recipes may ask of a client, and users may not.
//
// The types of package client are defined on those of the floors below it, so a conversion reaches
// their hidden methods. All such conversions are here, and a recipe never needs one.
package calls

import (
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/share"
	"github.com/zkdocent/docent/retry"
)

// SameClient reports whether a and b are views of one client.
func SameClient(a, b *client.Client) bool {
	return session.CallerOf(a).SameClient(session.CallerOf(b))
}

// Shared returns where the users of a client or a session keep what they have in common. Views that
// differ only in their names have the same scope. A patient view has its own, since it waits differently.
func Shared(c session.Face) share.Scope { return session.CallerOf(c).Shared() }

// MaxRequestSize returns the limit of [client.WithMaxRequestSize].
func MaxRequestSize(c *client.Client) int { return session.CallerOf(c).Config().MaxRequestSize }

// SessionTimeout returns the timeout that the client asks the servers for.
func SessionTimeout(c *client.Client) time.Duration { return session.CallerOf(c).Config().Timeout }

// HasHooks reports whether anyone hears of the client's events.
func HasHooks(c *client.Client) bool { return session.CallerOf(c).Config().HasHooks }

// RetryPolicy returns the policy of [client.WithRetry].
func RetryPolicy(c *client.Client) retry.Policy { return session.CallerOf(c).Config().Retry }

func fail(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &client.Error{Op: op, Path: path, Err: err}
}
