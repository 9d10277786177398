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

// gateDir is where Curator's semaphore keeps its inner mutex.
const gateDir = "locks"

// permitsOf returns a line that is only ever listed.
func permitsOf(c *client.Client, semaphore string) *recipes.Line {
	return recipes.NewLine(c, path.Join(semaphore, recipes.RivalSemaphore.Dir), recipes.Rule{Takes: recipes.KindLease})
}

// A permit states its semaphore's limit in its name, which Curator does not read.
// There it costs no request, outlasts a revocation, and goes with the last permit.
var limitInName = regexp.MustCompile(`-max(\d+)-` + string(recipes.KindLease) + `-?\d+$`)

func permitMarker(limit int) string { return fmt.Sprintf("max%d-%s", limit, recipes.KindLease) }

// statedLimit returns 0 for a permit of Curator's.
func statedLimit(permit string) (limit int) {
	if match := limitInName.FindStringSubmatch(permit); match != nil {
		limit, _ = strconv.Atoi(match[1]) // one that overflows differs from ours too
	}
	return limit
}

// countPermits returns how many of the names are permits, and those that are no tickets
// at all. The oldest permit that states a limit sets it, so that a latecomer who is wrong
// fails no one else.
func countPermits(names []string, limit int) (count int, others []string, _ error) {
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
	if stated := statedLimit(oldest.Name); stated != 0 && stated != limit {
		return 0, nil, fmt.Errorf("%w: %d, and not %d", ErrLimitMismatch, stated, limit)
	}
	return count, others, nil
}
