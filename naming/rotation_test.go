package naming_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/naming"
)

func TestWeightedTurnsAreMixed(t *testing.T) {
	t.Parallel()
	for _, weights := range [][]int{
		{1, 2, 3}, {3, 2, 1}, {2, 3, 1}, {1, 3, 2}, {2, 2}, {3, 3}, {2, 2, 2}, {1, 1, 4}, {2, 4}, {5, 1, 1}, {4, 6},
		{10, 20, 30}, {100, 100, 100}, {1, 1, 1, 6, 1, 1, 1}, {1, 2, 3, 4, 5, 6, 7, 8}, {100, 7, 5, 1},
	} {
		t.Run(fmt.Sprint(weights), func(t *testing.T) {
			inMemory(t, func(t *testing.T, r *naming.Registry) {
				total := 0
				for i, weight := range weights {
					register(t, r, placed(string(rune('a'+i)), "", fmt.Sprint(weight)))
					total += weight
				}
				s := watch(t, r, naming.WithStrategy(naming.Weighted(naming.RoundRobin)))
				var turns strings.Builder
				for range 2 * total {
					in, err := s.Pick()
					require.NoError(t, err)
					turns.WriteString(in.ID)
				}
				for i, weight := range weights {
					id, others := string(rune('a'+i)), total-weight
					assert.Equal(t, weight, strings.Count(turns.String()[:total], id))
					// The others' turns can cut this one's into runs of this length, and no shorter.
					unavoidable := (weight + others - 1) / others
					assert.NotContains(t, turns.String(), strings.Repeat(id, unavoidable+1))
				}
			})
		})
	}
}
