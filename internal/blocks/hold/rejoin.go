package hold

import (
	"context"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/wire"
)

// Rejoin calls step with the client's session, and again whenever step has lost its session or a
// node of its own. It is documented as recipes.Rejoin.
func Rejoin(ctx context.Context, c *client.Client, step func(*client.Session) (waited bool, err error)) error {
	pauses := 0
	for {
		session, err := c.Session(ctx)
		if err != nil {
			return err
		}
		waited, err := step(session)
		if waited {
			c = c.Patient()
		}
		if err == nil || ctx.Err() != nil || insideLostHold(ctx) {
			return err
		}
		if wire.Evicted.Covers(err) {
			continue
		}

		// A patient caller also outlasts an outage on which step has given up, as that does if it has
		// made a call through a view that is not patient.
		if c != c.Patient() || !wire.Outage.Covers(err) {
			return err
		}
		if c.State() == client.Connected { // Otherwise the wait for a session is pause enough.
			if err := again.Pause(ctx, c, pauses, err); err != nil {
				return err
			}
			pauses++
		}
	}
}
