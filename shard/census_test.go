package shard

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
)

func ticketChange(l layout, index, number int) recipes.Change {
	path := fmt.Sprintf("%s/latch-%010d", l.shard(index), number)
	node := client.Entry{Path: path, Data: fmt.Append(nil, "w", number), Stat: client.Stat{Czxid: int64(number) + 1}}
	return recipes.Change{Kind: recipes.NodeAdded, Path: path, New: node}
}

func TestCensusThatFollowsChangesEqualsAFreshOne(t *testing.T) {
	t.Parallel()
	const l = layout("/s")
	random, followed, nodes := rand.New(rand.NewPCG(1, 2)), newCensus(l), map[string]client.Entry{}
	for range 2000 {
		id, count := fmt.Sprint("w", random.IntN(3)), 2+random.IntN(2)
		node := []client.Entry{
			{Path: l.workers(), Data: encode(settings{count})},
			{Path: l.worker(id), Stat: client.Stat{EphemeralOwner: random.Int64N(2)}},
			{Path: l.assignment(id), Data: encode(assignment{settings: settings{count}, Shards: []int{random.IntN(4)}})},
			ticketChange(l, random.IntN(4), random.IntN(3)).New,
		}[random.IntN(4)]
		if random.IntN(50) == 0 {
			node.Err = fmt.Errorf("%s: %w", node.Path, client.ErrNoAuth)
		}
		change := recipes.Change{Kind: recipes.NodeUpdated, Path: node.Path, New: node}
		nodes[node.Path] = node
		if random.IntN(3) == 0 {
			change = recipes.Change{Kind: recipes.NodeRemoved, Path: node.Path}
			delete(nodes, node.Path)
		}
		followed.apply([]recipes.Change{change})

		fresh := newCensus(l)
		for _, node := range nodes {
			fresh.add(node)
		}
		want, wantErr := fresh.status()
		got, err := followed.status()
		require.Equal(t, wantErr, err)
		require.Equal(t, want, got)
	}
}

func BenchmarkStatusAfterOneChange(b *testing.B) {
	const l = layout("/shards/indexer")
	c := newCensus(l)
	c.add(client.Entry{Path: l.workers(), Data: encode(settings{MaxCount})})
	for index := range MaxCount {
		c.add(ticketChange(l, index, 1).New)
	}
	for b.Loop() {
		c.apply([]recipes.Change{ticketChange(l, 0, 0)})
		_, err := c.status()
		require.NoError(b, err)
	}
}
