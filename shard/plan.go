package shard

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// plan returns the assignments that should follow the old ones, by worker ID. A worker with
// no shards has none. It also returns when the first grace period ends, or zero.
//
// A worker that is absent keeps exactly what it has until its grace period ends. The other
// shards are balanced among the workers that are present. The old assignments may leave a
// shard out or name it twice, as when an assigner has stopped halfway.
func plan(count int, present map[string]member, old map[string]assignment, now time.Time) (next map[string]assignment, graceEnds time.Time) {
	next = make(map[string]assignment)
	taken := make([]bool, count)
	take := func(shards []int) (kept []int) {
		for _, index := range shards {
			if !taken[index] {
				taken[index], kept = true, append(kept, index)
			}
		}
		return kept
	}

	shares := make(map[string][]int, len(present))
	for _, id := range slices.Sorted(maps.Keys(present)) {
		shares[id] = take(old[id].Shards)
	}
	for _, id := range slices.Sorted(maps.Keys(old)) {
		a := old[id]
		if a.AbsentSince.IsZero() || a.AbsentSince.After(now) { // An earlier assigner's clock may be ahead.
			a.AbsentSince = now.UTC()
		}
		end := a.AbsentSince.Add(a.grace())
		if _, here := present[id]; here || !end.After(now) {
			continue
		}
		if a.Shards = take(a.Shards); len(a.Shards) > 0 {
			next[id] = a
			if graceEnds.IsZero() || end.Before(graceEnds) {
				graceEnds = end
			}
		}
	}

	var free []int
	for index := range count {
		if !taken[index] {
			free = append(free, index)
		}
	}
	balance(shares, free)
	for id, shards := range shares {
		if len(shards) > 0 {
			next[id] = assignment{settings: settings{count}, member: present[id], Shards: shards}
		}
	}
	return next, graceEnds
}

// balance hands out the free shards, and evens the shares out to within one. The larger
// shares go to the workers that have most, so the fewest shards change hands.
func balance(shares map[string][]int, free []int) {
	total := len(free)
	for _, shards := range shares {
		total += len(shards)
	}
	ids := slices.SortedFunc(maps.Keys(shares), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(shares[b]), len(shares[a])), cmp.Compare(a, b))
	})
	quota := func(rank int) int {
		if rank < total%len(ids) {
			return total/len(ids) + 1
		}
		return total / len(ids)
	}
	for rank, id := range ids {
		keep := min(len(shares[id]), quota(rank))
		shares[id], free = shares[id][:keep], append(free, shares[id][keep:]...)
	}
	for rank, id := range ids {
		lacks := quota(rank) - len(shares[id])
		shares[id], free = append(shares[id], free[:lacks]...), free[lacks:]
		slices.Sort(shares[id])
	}
}
