package naming

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSortedAgreesWithAMapAndLeavesOldCopiesAlone(t *testing.T) {
	random, model, list := rand.New(rand.NewPCG(7, 8)), make(map[string]Member), new(sorted[Member])
	var before []Member
	for step := range 200 {
		edits := make(map[string]edit[Member])
		for range 1 + random.IntN(1<<random.IntN(11)) {
			m := Member{ID: fmt.Sprint(random.IntN(2000)), Payload: []byte{byte(step)}}
			edits[m.ID] = edit[Member]{m.ID, m, random.IntN(200) < step} // it grows, and then shrinks
			model[m.ID] = m
			if edits[m.ID].removal {
				delete(model, m.ID)
			}
		}
		old := list
		list = list.edited(slices.SortedFunc(maps.Values(edits), func(a, b edit[Member]) int { return strings.Compare(a.id, b.id) }))
		require.Equal(t, before, slices.Collect(old.values))

		before = slices.SortedFunc(maps.Values(model), func(a, b Member) int { return strings.Compare(a.ID, b.ID) })
		require.Equal(t, len(before), list.len())
		require.LessOrEqual(t, len(list.pages), 1+2*len(before)/pageSize)
		if len(before) > 0 {
			i := random.IntN(len(before))
			require.Equal(t, before[i], list.at(i))
		}
		for id := range edits {
			got, found := list.get(id)
			require.Equal(t, []any{model[id], !edits[id].removal}, []any{got, found})
		}
	}
}
