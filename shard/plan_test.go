package shard

import (
	"fmt"
	"maps"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// fewestMoves tries every way to choose the workers that get the larger share.
func fewestMoves(count int, held []int) int {
	fewest := math.MaxInt
	for larger := range uint(1) << len(held) {
		if bits.OnesCount(larger) == count%len(held) {
			moves := 0
			for i, has := range held {
				moves += max(0, count/len(held)+int(larger>>i&1)-has)
			}
			fewest = min(fewest, moves)
		}
	}
	return fewest
}

// Each round starts from the last plan or from a random one, with a random set of workers.
func TestPlanIsBalancedAndMovesTheFewest(t *testing.T) {
	t.Parallel()
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		count, old := 1+random.IntN(70), map[string]assignment{}
		anyID := func() string { return fmt.Sprint("w", random.IntN(9)) }
		for round := range 10 {
			where := fmt.Sprintf("seed %d, round %d", seed, round)
			if random.IntN(3) == 0 {
				clear(old)
				for _, index := range random.Perm(count)[random.IntN(count):] {
					id := anyID()
					old[id] = assignment{Shards: append(old[id].Shards, index)}
				}
			}
			present := map[string]member{}
			for range 1 + random.IntN(12) {
				present[anyID()] = member{}
			}

			next, graceEnds := plan(count, present, old, noon)
			var held, sizes, all []int
			moves := 0
			for id := range present {
				held, sizes = append(held, len(old[id].Shards)), append(sizes, len(next[id].Shards))
				for _, index := range next[id].Shards {
					all = append(all, index)
					if !slices.Contains(old[id].Shards, index) {
						moves++
					}
				}
			}
			requireEachOnce(t, count, all, where)
			require.LessOrEqual(t, slices.Max(sizes)-slices.Min(sizes), 1, where)
			require.Equal(t, fewestMoves(count, held), moves, where)
			require.Zero(t, graceEnds, where)
			again, _ := plan(count, present, next, noon)
			require.Equal(t, next, again, where)
			old = next
		}
	}
}

func requireEachOnce(t *testing.T, count int, shards []int, where string) {
	t.Helper()
	want := make([]int, count)
	for i := range want {
		want[i] = i
	}
	require.Equal(t, want, slices.Sorted(slices.Values(shards)), where)
}

// An assigner that stops between two transactions leaves shards out, and names others twice.
func TestPlanMendsAnyAssignments(t *testing.T) {
	t.Parallel()
	for seed := range uint64(500) {
		random, where := rand.New(rand.NewPCG(seed, 1)), fmt.Sprint("seed ", seed)
		count, old, present := 1+random.IntN(30), map[string]assignment{}, map[string]member{"new": {}}
		for i := range random.IntN(8) {
			id, m := fmt.Sprint("w", i), member{GraceMillis: 1000 * random.Int64N(2)}
			old[id] = assignment{settings: settings{count}, member: m, Shards: random.Perm(count)[:random.IntN(count)]}
			if random.IntN(3) > 0 {
				present[id] = m
			}
		}
		next, _ := plan(count, present, old, noon)
		var all, sizes []int
		for id, a := range next {
			all = append(all, a.Shards...)
			if !a.AbsentSince.IsZero() {
				require.Subset(t, old[id].Shards, a.Shards, where)
			}
		}
		for id := range present {
			sizes = append(sizes, len(next[id].Shards))
		}
		requireEachOnce(t, count, all, where)
		require.LessOrEqual(t, slices.Max(sizes)-slices.Min(sizes), 1, where)
		again, _ := plan(count, present, next, noon)
		require.Equal(t, next, again, where)
	}
}

func TestGraceIsNoLongerForAClockThatWasAhead(t *testing.T) {
	t.Parallel()
	present := map[string]member{"here": {}}
	old := map[string]assignment{"away": {member: member{GraceMillis: 60_000}, AbsentSince: noon.Add(time.Hour), Shards: []int{0}}}
	next, graceEnds := plan(1, present, old, noon)
	assert.Equal(t, noon.Add(time.Minute), graceEnds)
	assert.Equal(t, []string{"away"}, slices.Collect(maps.Keys(next)))
	next, _ = plan(1, present, next, graceEnds)
	assert.Equal(t, []string{"here"}, slices.Collect(maps.Keys(next)))
}
