package znodes

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// A semaphore's path has two children, as in Curator's InterProcessSemaphoreV2.
const (
	// GateDir has the line of the inner mutex, at which callers queue.
	GateDir = "locks"
	// PermitsDir has the permits. A permit is the node that a holder has, and Curator calls it a lease.
	PermitsDir = "leases"
)

// A permit states a fixed limit in its name, which Curator does not read. There it costs
// no request, outlasts a revocation, and goes with the last permit.
//
// Under a live limit it must state none, or fixed semaphores would refuse the path. It
// states the token of its owner's ticket at the gate instead, and is waiting for as long as
// that ticket exists. Counting would not tell, as more may hold than a lowered limit allows.
var (
	limitInName = regexp.MustCompile(`-max(\d+)-` + string(KindLease) + `-?\d+$`)
	gateInName  = regexp.MustCompile(`-gate(\d+)-` + string(KindLease) + `-?\d+$`)
)

// FixedPermitMarker returns the marker of a permit under a fixed limit.
func FixedPermitMarker(limit int) string { return fmt.Sprintf("max%d-%s", limit, KindLease) }

// LivePermitMarker returns the marker of a permit under a live limit.
func LivePermitMarker(gateToken int64) string { return fmt.Sprintf("gate%d-%s", gateToken, KindLease) }

// StatedLimit takes a permit's name or path. It returns 0 for a permit of Curator's, or one taken
// under a live limit.
func StatedLimit(permit string) int { return int(numberIn(permit, limitInName)) }

// numberIn returns 0 if the pattern does not match. A number that overflows comes out as the largest,
// which is no limit or token in use.
func numberIn(permit string, pattern *regexp.Regexp) int64 {
	match := pattern.FindStringSubmatch(permit)
	if match == nil {
		return 0
	}
	number, _ := strconv.ParseInt(match[1], 10, 64)
	return number
}

// SemaphoreContenders returns the holders and then the waiters of a semaphore, given its permits and
// the callers at its gate. The limit is 0 if it is not known.
//
// List the permits first and read them last, or a waiter that comes or gives up meanwhile can show as
// a holder.
func SemaphoreContenders(permits, atGate []Contender, limit int) []Contender {
	for _, permit := range permits {
		limit = cmp.Or(limit, StatedLimit(permit.Path))
	}
	var all []Contender
	for i, permit := range permits {
		gateToken := numberIn(permit.Path, gateInName)
		switch {
		case StatedLimit(permit.Path) != 0:
			permit.Holds = i < limit
		case gateToken != 0:
			permit.Holds = len(atGate) == 0 || atGate[0].Token != gateToken
		default: // The permit is Curator's, of which only the newest can be waiting.
			permit.Holds = i < limit || i < len(permits)-1 || len(atGate) == 0
		}
		all = append(all, permit)
	}
	if len(all) > 0 && !all[len(all)-1].Holds && len(atGate) > 0 {
		atGate = atGate[1:] // The first caller at the gate is listed already, by the permit that waits.
	}
	for _, waiter := range atGate {
		waiter.Kind = KindLease
		waiter.Holds = false
		all = append(all, waiter)
	}
	return all
}
