package naming

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"
	"sort"
)

type keyInContext struct{}

// ContextWithKey gives a key to the requests that a [Transport] sends with the
// returned context. The key is for the picker, such as [ByKey], and is not sent.
func ContextWithKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, keyInContext{}, key)
}

func keyOf(ctx context.Context) string {
	key, _ := ctx.Value(keyInContext{}).(string)
	return key
}

// positionsOf places a key or an ID on a circle of 2^64 positions. They are the
// first outputs of SplitMix64, seeded with the text's FNV-1a hash. Processes of
// different versions must agree on them, so they must never change.
func positionsOf(text string) (positions [16]uint64) {
	state := uint64(0xcbf29ce484222325)
	for i := range len(text) {
		state = (state ^ uint64(text[i])) * 0x100000001b3
	}
	for i := range positions {
		state += 0x9e3779b97f4a7c15
		z := (state ^ state>>30) * 0xbf58476d1ce4e5b9
		z = (z ^ z>>27) * 0x94d049bb133111eb
		positions[i] = z ^ z>>31
	}
	return positions
}

// A keyTable finds the candidate with the lowest score for a key. The score is
// the shortest way forward from a position of the key to one of the candidate's,
// divided by its weight. It depends on no other candidate, so no key moves
// without need.
type keyTable struct {
	all   *urn
	rings []ring
}

// A ring has candidates whose weights are within a factor of two. Among those, a
// search can stop a few points after the first.
type ring struct {
	*urn
	points   []point // by position
	heaviest float64
}

type point struct {
	position  uint64
	candidate int
}

func newKeyTable(candidates Candidates) *keyTable {
	var classes [32][]Candidate
	for c := range candidates.All() {
		class := bits.Len64(c.weight)
		classes[class] = append(classes[class], c)
	}
	t := &keyTable{all: newUrn(candidates)}
	for _, class := range slices.Backward(classes[:]) { // a heavy one most likely wins, and shortens the other searches
		if len(class) > 0 {
			t.rings = append(t.rings, newRing(class))
		}
	}
	return t
}

func newRing(candidates []Candidate) ring {
	r := ring{urn: newUrn(Candidates{part: candidates}), points: make([]point, 0, len(candidates)*len(positionsOf("")))}
	for i, c := range candidates {
		r.heaviest = max(r.heaviest, float64(c.weight))
		for _, position := range positionsOf(c.entry.ID) {
			r.points = append(r.points, point{position, i})
		}
	}
	slices.SortFunc(r.points, func(a, b point) int { return cmp.Compare(a.position, b.position) })
	return r
}

func (t *keyTable) pick(call Call) (Candidate, bool) {
	if call.Key == "" {
		return t.all.pickAtRandom(call)
	}
	best, lowest, positions := Candidate{}, math.Inf(1), positionsOf(call.Key)
	for _, r := range t.rings {
		if _, ok := r.pickAtRandom(call); !ok {
			continue // the search would go all the way round
		}
		for _, from := range positions {
			first := sort.Search(len(r.points), func(i int) bool { return r.points[i].position >= from })
			for i := range r.points {
				p := r.points[(first+i)%len(r.points)]
				distance := float64(p.position - from)
				if distance/r.heaviest > lowest {
					break
				}
				c := r.At(p.candidate)
				score := distance / float64(c.weight)
				if (score < lowest || score == lowest && c.entry.ID < best.entry.ID) && call.Admits(c) {
					best, lowest = c, score
				}
			}
		}
	}
	return best, best.entry != nil
}
