package naming

import (
	"context"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
)

// A Status says whether a registration or a membership is in effect.
type Status = recipes.PresenceStatus

// A listing is what registrations and memberships have in common.
type listing struct{ presence *recipes.Presence }

func list(ctx context.Context, c *client.Client, path string, data []byte, o options) (listing, error) {
	presence, err := recipes.NewPresence(c, path, data)
	if err == nil && !o.background {
		if err = presence.Wait(ctx); err != nil {
			_ = presence.Close()
		}
	}
	return listing{presence}, err
}

// Wait waits until others can see the newest state.
func (l *listing) Wait(ctx context.Context) error { return l.presence.Wait(ctx) }

// Status says whether others can see the newest state, and if not, why.
func (l *listing) Status() Status { return l.presence.Status() }

// Observe returns a channel that starts with the current status, and keeps only
// the newest for a slow reader. It closes when ctx ends, or on Close.
func (l *listing) Observe(ctx context.Context) <-chan Status { return l.presence.Observe(ctx) }

// Close withdraws for good. It waits half a second at most, and finishes in the
// background if it must. It fails only if the server refuses the deletion.
func (l *listing) Close() error { return l.presence.Close() }
