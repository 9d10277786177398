package naming

import (
	"math/rand/v2"
	"slices"
)

// An urn draws candidates in proportion to their weights. Each candidate owns as
// many consecutive balls as it has weight.
type urn struct {
	Candidates
	balls uint64
	ends  []uint64 // the balls up to and including each candidate; nil if each has one
}

func newUrn(candidates Candidates) *urn {
	u := &urn{Candidates: candidates, balls: uint64(candidates.Len())}
	if !slices.ContainsFunc(candidates.part, func(c Candidate) bool { return c.weight > 1 }) {
		return u
	}
	u.balls, u.ends = 0, make([]uint64, candidates.Len())
	for i, c := range candidates.part {
		u.balls += c.weight
		u.ends[i] = u.balls
	}
	return u
}

func (u *urn) pickAtRandom(call Call) (Candidate, bool) { return u.draw(call, u.atRandom) }

func (u *urn) atRandom() Candidate { return u.owner(rand.Uint64N(u.balls)) }

// draw draws again after a miss, since taking a neighbour would double its load.
func (u *urn) draw(call Call, next func() Candidate) (Candidate, bool) {
	for range u.Len() {
		if c := next(); call.Admits(c) {
			return c, true
		}
	}
	return u.search(call)
}

func (u *urn) owner(ball uint64) Candidate {
	if u.ends == nil {
		return u.At(int(ball))
	}
	i, _ := slices.BinarySearch(u.ends, ball+1)
	return u.At(i)
}

// search finds a candidate, if there is one. Draws can miss the few that are left,
// by chance, for their low weight, or to other goroutines.
func (u *urn) search(call Call) (chosen Candidate, found bool) {
	var seen uint64
	for c := range u.All() {
		if call.Admits(c) {
			seen += c.weight
			if rand.Uint64N(seen) < c.weight {
				chosen = c
			}
		}
	}
	return chosen, seen > 0
}
