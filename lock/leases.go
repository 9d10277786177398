package lock

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/zkdocent/docent/recipes"
)

// Where Curator's semaphore keeps its inner mutex and its leases.
const (
	gateDir   = "locks"
	leasesDir = "leases"
)

var leaseRule = recipes.Rule{Takes: recipes.KindLease}

// A lease states its semaphore's limit in its name, which Curator does not read.
// There it costs no request, outlasts a revocation, and goes with the last lease.
var limitInName = regexp.MustCompile(`-max(\d+)-` + string(recipes.KindLease) + `-?\d+$`)

func leaseMarker(limit int) string { return fmt.Sprintf("max%d-%s", limit, recipes.KindLease) }

// statedLimit returns 0 for a lease of Curator's.
func statedLimit(lease string) (limit int) {
	if match := limitInName.FindStringSubmatch(lease); match != nil {
		limit, _ = strconv.Atoi(match[1]) // one that overflows differs from ours too
	}
	return limit
}

// countLeases returns how many of the names are leases. The oldest that states a
// limit sets it, so that a latecomer who is wrong fails no one else.
func countLeases(names []string, limit int) (count int, _ error) {
	var oldest recipes.Ticket
	for _, name := range names {
		t, ok := recipes.ParseTicket(name)
		if !ok {
			continue
		}
		if t.Kind != recipes.KindLease {
			return 0, fmt.Errorf("%w: found %q among the leases", ErrIncompatible, name)
		}
		count++
		if (oldest.Name == "" || t.Number < oldest.Number) && statedLimit(name) != 0 {
			oldest = t
		}
	}
	if stated := statedLimit(oldest.Name); stated != 0 && stated != limit {
		return 0, fmt.Errorf("%w: %d, and not %d", ErrLimitMismatch, stated, limit)
	}
	return count, nil
}
