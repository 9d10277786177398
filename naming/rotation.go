package naming

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync/atomic"
)

// A rotation picks the candidates of an urn one after another. A cycle of picks is made of slots, and
// each candidate has as many slots as it has weight.
type rotation struct {
	*urn
	rota *rota // nil if each has one slot
	slot atomic.Uint64
}

func newRotation(candidates Candidates) *rotation {
	r := &rotation{urn: newUrn(candidates)}
	r.slot.Store(uint64(rand.Uint32())) // Otherwise all callers would start on the same instance.
	if r.ends != nil {
		heaviestFirst := slices.Clone(candidates.part)
		slices.SortFunc(heaviestFirst, func(a, b Candidate) int { return cmp.Compare(b.weight, a.weight) })
		r.rota = newRota(heaviestFirst, r.balls)
	}
	return r
}

func (r *rotation) pick(call Call) (Candidate, bool) { return r.draw(call, r.next) }

func (r *rotation) next() Candidate {
	slot := r.slot.Add(1) % r.balls
	if r.rota == nil {
		return r.At(int(slot))
	}
	return r.rota.at(slot)
}

// A rota says whose each slot of a cycle is. It divides its candidates into two sides of
// about the same weight, and spreads the slots of one evenly among those of the other.
// Each side shares out its own slots in the same way, down to a single candidate.
//
// So the slots are mixed whatever the weights are, and a pick needs nothing but its number.
type rota struct {
	slots            uint64
	heavier, lighter *rota      // the sides, by the weight of each candidate; nil if there is only one
	only             *Candidate // if there is only one
}

// newRota needs the candidates with the heaviest first, and the sum of their weights.
func newRota(candidates []Candidate, slots uint64) *rota {
	if len(candidates) == 1 {
		return &rota{slots: slots, only: &candidates[0]}
	}
	n, share := 1, candidates[0].weight
	for share+candidates[n].weight <= slots/2 {
		share += candidates[n].weight
		n++
	}
	return &rota{slots: slots, heavier: newRota(candidates[:n], share), lighter: newRota(candidates[n:], slots-share)}
}

// at returns the candidate that has a slot, which counts from 0.
func (r *rota) at(slot uint64) Candidate {
	for r.only == nil {
		// Each slot earns the heavier side its share of one, and it takes the slot that completes a whole.
		high, low := bits.Mul64(slot, r.heavier.slots)
		taken, earned := bits.Div64(high, low, r.slots)
		if earned+r.heavier.slots >= r.slots {
			r, slot = r.heavier, taken
		} else {
			r, slot = r.lighter, slot-taken
		}
	}
	return *r.only
}
