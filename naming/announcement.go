package naming

import (
	"context"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
)

// A Status says whether a registration or a membership is in effect.
type Status = recipes.PresenceStatus

// An announcement is what registrations and memberships have in common.
type announcement struct{ presence *recipes.Presence }

func announce(ctx context.Context, c *client.Client, path string, data []byte, o options) (announcement, error) {
	presence, err := recipes.NewPresence(c, path, data)
	if err == nil && !o.background {
		if err = presence.Wait(ctx); err != nil {
			_ = presence.Close()
		}
	}
	return announcement{presence}, err
}

// Wait waits until others can see the newest state.
func (a *announcement) Wait(ctx context.Context) error { return a.presence.Wait(ctx) }

// Status says whether others can see the newest state, and if not, why.
func (a *announcement) Status() Status { return a.presence.Status() }

// Observe returns a channel that starts with the current status, and keeps only
// the newest for a slow reader. It closes when ctx ends, or on Close.
func (a *announcement) Observe(ctx context.Context) <-chan Status { return a.presence.Observe(ctx) }

// Close withdraws for good. It waits half a second at most, and finishes in the
// background if it must. It fails only if the server refuses the deletion.
func (a *announcement) Close() error { return a.presence.Close() }
