package lock

import (
	"fmt"
	"path"
	"regexp"
	"strconv"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
)

// A permit is the node that a semaphore's holder has. Curator calls it a lease, and so
// do the znodes' names.

// permitRule is only ever used to list.
var permitRule = recipes.Rule{Takes: recipes.KindLease}

func permitsOf(c *client.Client, semaphore string) *recipes.Line {
	return recipes.NewLine(c, path.Join(semaphore, recipes.RivalSemaphore.Dir), permitRule)
}

// A permit states a fixed limit in its name, which Curator does not read. There it costs
// no request, outlasts a revocation, and goes with the last permit.
//
// Under a live limit it must state none, or fixed semaphores would refuse the path. It
// states the token of its owner's ticket at the gate instead, and is waiting for as long as
// that ticket exists. Counting would not tell, as more may hold than a lowered limit allows.
var (
	limitInName = regexp.MustCompile(`-max(\d+)-` + string(recipes.KindLease) + `-?\d+$`)
	gateInName  = regexp.MustCompile(`-gate(\d+)-` + string(recipes.KindLease) + `-?\d+$`)
)

func permitMarker(l limit, gate *Hold) string {
	if l.live() {
		return fmt.Sprintf("gate%d-%s", gate.Token(), recipes.KindLease)
	}
	return fmt.Sprintf("max%d-%s", l.fixed, recipes.KindLease)
}

// statedGate returns 0 unless the permit was taken under a live limit.
func statedGate(permit string) (token int64) {
	if match := gateInName.FindStringSubmatch(permit); match != nil {
		token, _ = strconv.ParseInt(match[1], 10, 64) // one that overflows is no ticket's
	}
	return token
}

// statedLimit returns 0 for a permit of Curator's, or one taken under a live limit.
func statedLimit(permit string) (limit int) {
	if match := limitInName.FindStringSubmatch(permit); match != nil {
		limit, _ = strconv.Atoi(match[1]) // one that overflows differs from ours too
	}
	return limit
}

// countPermits returns how many of the names are permits, and those that are no tickets
// at all. The oldest permit that states a limit sets it, so that a latecomer who is wrong
// fails no one else. A limit that is not fixed agrees with any.
func countPermits(names []string, l limit) (count int, others []string, _ error) {
	var oldest recipes.Ticket
	for _, name := range names {
		t, ok := recipes.ParseTicket(name)
		if !ok {
			others = append(others, name)
			continue
		}
		if t.Kind != recipes.KindLease {
			return 0, nil, fmt.Errorf("%w: found %q among the permits", ErrIncompatible, name)
		}
		count++
		if (oldest.Name == "" || t.Number < oldest.Number) && statedLimit(name) != 0 {
			oldest = t
		}
	}
	if stated := statedLimit(oldest.Name); stated != 0 && l.fixed != 0 && stated != l.fixed {
		return 0, nil, fmt.Errorf("%w: %d, and not %d (lock.NewLiveSemaphore has a limit that can change)",
			ErrLimitMismatch, stated, l.fixed)
	}
	return count, others, nil
}
