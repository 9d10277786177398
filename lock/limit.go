package lock

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/integer"
	"github.com/zkdocent/docent/internal/share"
)

// A limit says how many may hold. Either it is fixed, or it is live and kept in a counter.
// Both fields are zero in a pool that is only listed.
type limit struct {
	fixed   int
	counter string // its path
}

func (l limit) live() bool { return l.counter != "" }

// among finds the limit in the replies behind a create. If it is not known, the caller
// reads it again, and learns what is wrong.
func (l limit) among(read calls.Reads) (n int, known bool) {
	if !l.live() {
		return l.fixed, true
	}
	n, err := l.decode(read[l.counter].Data, nil) // A read that has failed has no data.
	return n, err == nil
}

// watch returns the limit, and a watch on its counter. A fixed limit has no watch.
func (l limit) watch(ctx context.Context, session *client.Session) (int, *client.Watch, error) {
	if !l.live() {
		return l.fixed, nil, nil
	}
	data, _, watch, err := session.GetW(ctx, l.counter)
	n, err := l.decode(data, err)
	if err != nil {
		watch.Stop()
		return 0, nil, err
	}
	return n, watch, nil
}

// decode takes the outcome of a read of the counter. It is stricter than a counter is,
// since a mistake that read as a number would stop the pool or flood it without a word.
func (l limit) decode(data []byte, readErr error) (int, error) {
	var fault string
	n, err := integer.Width32.Decode(data)
	switch {
	case errors.Is(readErr, client.ErrNoNode):
		fault = "does not exist"
	case readErr != nil:
		return 0, readErr
	case len(data) == 0: // The node may have been created only as a parent.
		fault = "is empty"
	case integer.Printable(data): // As a number, "1000" would be a limit of 825 million.
		fault = "holds text"
	case err != nil:
		fault = fmt.Sprintf("has %d bytes", len(data))
	case n < 0:
		fault = fmt.Sprintf("holds %d", n)
	default:
		return int(n), nil
	}
	return 0, fmt.Errorf("%w: %q %s, and should be a counter of four bytes (counter.WithInt32) that is zero or more",
		ErrBadLimit, l.counter, fault)
}

// permitMarker returns the marker for the permit of the caller that has the gate.
func (l limit) permitMarker(gate *Hold) string {
	if l.live() {
		return znodes.LivePermitMarker(gate.Token())
	}
	return znodes.FixedPermitMarker(l.fixed)
}

// countPermits returns how many of the names are permits, and those that are no tickets
// at all. The oldest permit that states a limit sets it, so that a latecomer who is wrong
// fails no one else. A limit that is not fixed agrees with any.
func (l limit) countPermits(names []string) (count int, others []string, _ error) {
	var oldest znodes.Ticket
	for _, name := range names {
		t, ok := znodes.ParseTicket(name)
		if !ok {
			others = append(others, name)
			continue
		}
		if t.Kind != znodes.KindLease {
			return 0, nil, fmt.Errorf("%w: found %q among the permits", ErrIncompatible, name)
		}
		count++
		if (oldest.Name == "" || t.Number < oldest.Number) && znodes.StatedLimit(name) != 0 {
			oldest = t
		}
	}
	if stated := znodes.StatedLimit(oldest.Name); stated != 0 && l.fixed != 0 && stated != l.fixed {
		return 0, nil, fmt.Errorf("%w: %d, and not %d (lock.NewLiveSemaphore has a limit that can change)",
			ErrLimitMismatch, stated, l.fixed)
	}
	return count, others, nil
}

// checkCounterPath refuses the places where the counter, or the receipts under it, would
// be taken for contenders.
func (p pool) checkCounterPath() error {
	counter := p.limit.counter
	if err := client.ValidatePath(counter); err != nil {
		return fmt.Errorf("the path of the limit: %w", err)
	}
	within := func(dir string) bool { return strings.HasPrefix(counter+"/", dir+"/") }
	if counter == p.path || within(p.permitsDir()) || within(p.gateDir()) {
		return fmt.Errorf("%w: the semaphore needs %q for itself; keep the limit elsewhere, such as at %q",
			client.ErrBadArguments, counter, path.Join(p.path, "limit"))
	}
	return nil
}

// readLimit sends no request for a fixed limit. Callers that ask at the same time share a read.
func (p pool) readLimit(ctx context.Context) (int, error) {
	if !p.limit.live() {
		return p.limit.fixed, nil
	}
	return share.Read(ctx, calls.Shared(p.client), p.limit, func() (int, error) {
		data, _, err := p.client.Get(ctx, p.limit.counter)
		return p.limit.decode(data, err)
	})
}
