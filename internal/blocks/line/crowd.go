package line

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/hold"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
)

// crowdSize is how many callers of a group list the line with their creates. That saves each a round
// trip, but the bytes grow with the square of their number. Those who come after them are the crowd.
const crowdSize = 32

// lookFromCrowd is the first look of a waiter that has no listing. If no earlier waiter of its group
// is waiting, it looks for itself. Otherwise it stands by until those have got through, and takes
// over what they have seen.
func (w *waiter) lookFromCrowd(ctx context.Context) error {
	if !w.group.hasEarlier(&w.seat) {
		err := w.look(ctx)
		// Earlier waiters that joined at the same time may have taken their seats during the look.
		if err != nil || len(w.view.ahead) == 0 || !w.group.hasEarlier(&w.seat) {
			return err
		}
	}
	err := w.standBy(ctx)
	if err == nil {
		err = w.takeOverView(ctx)
	}
	return errs.OnTimeout(err, hold.ErrHeld)
}

// standBy waits until the waiter is at the head of its group's queue. Meanwhile it watches only its
// own ticket, and it stops that watch before it returns.
func (w *waiter) standBy(ctx context.Context) error {
	atHead := w.group.enqueue(&w.seat)
	for !chans.Closed(atHead) {
		_, _, own, err := w.session.GetW(ctx, w.node.Path())
		if errors.Is(err, client.ErrNoNode) {
			return client.ErrNodeDeleted
		}
		if err != nil {
			return err
		}
		select {
		case <-atHead:
		case <-own.Done():
		case <-ctx.Done():
		}
		own.Stop()
		if ctx.Err() != nil {
			return fmt.Errorf("waiting behind another caller of this client: %w", errs.FromContext(ctx))
		}
	}
	return nil
}

// takeOverView starts from the view that the last head of the queue has left, if that shows this
// waiter's ticket. The waiter never wins on such a view alone: it reads its own ticket anew, either
// here or when waitBehind sets its watches.
func (w *waiter) takeOverView(ctx context.Context) error {
	v, ok := w.group.lastView().passTo(w.own)
	if !ok || !v.needsNoListing() {
		return w.look(ctx)
	}
	w.view = v
	if len(v.ahead) > 0 {
		return nil
	}
	// The next waiter need not wait for this look, so readers who are admitted together look together.
	w.group.dequeue(&w.seat, v)
	return w.look(ctx)
}
