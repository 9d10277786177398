package queue

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
)

// A modelItem is what the servers have, in the plainest form.
type modelItem struct {
	name    string
	number  int
	rank    int64 // its priority, or its due time
	claimed bool
}

// A model changes a queue at random, and tells a backlog as listings and events would.
type model struct {
	t       *testing.T
	random  *rand.Rand
	backlog backlog
	items   map[string]*modelItem
	created int
	now     time.Time
}

func (m *model) step() {
	b := &m.backlog
	names := slices.Sorted(maps.Keys(m.items))
	action := m.random.IntN(10)
	if len(names) == 0 || action < 4 {
		m.put()
		return
	}
	item := m.items[names[m.random.IntN(len(names))]]
	e := b.find(b.entryOf(item.name))
	require.NotNil(m.t, e, "an item is missing from the entries")
	switch action {
	case 4, 5:
		delete(m.items, item.name)
		b.set(e, gone)
		b.set(e, unclaimed) // The deletion of its claim can be heard after its own.
	case 6, 7:
		item.claimed = !item.claimed
		b.set(e, map[bool]state{true: claimed, false: unclaimed}[item.claimed])
	case 8:
		found, err := b.parse(names, client.Stat{Czxid: 1, NumChildren: len(names), ChildVersion: int32(2*m.created - len(names))})
		require.NoError(m.t, err)
		b.replace(found)
		b.add(b.entryOf(item.name)) // The event of a creation can be taken after a listing that shows it.
	default:
		m.now = m.now.Add(time.Second)
	}
}

func (m *model) put() {
	b := &m.backlog
	item := &modelItem{number: m.created}
	mark := ""
	if b.prioritized {
		item.rank = m.random.Int64N(5) - 2
		mark = priorityMark(int32(item.rank))
	} else if b.delayed {
		item.rank = m.now.UnixMilli() + m.random.Int64N(5000) - 1000
		mark = dueMark(time.UnixMilli(item.rank))
	}
	item.name = fmt.Sprintf("%s%010d", b.stem(mark), item.number)
	m.created++
	m.items[item.name] = item
	b.add(b.entryOf(item.name))
}

func (m *model) free() (names []string) {
	inOrder := slices.SortedFunc(maps.Values(m.items), func(a, b *modelItem) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.number, b.number))
	})
	for _, item := range inOrder {
		if !item.claimed && (!m.backlog.delayed || item.rank <= m.now.UnixMilli()) {
			names = append(names, item.name)
		}
	}
	return names
}

func namesOf(entries []*entry) (names []string) {
	for _, e := range entries {
		names = append(names, e.name)
	}
	return names
}

func TestABacklogYieldsTheFreeItemsInOrder(t *testing.T) {
	for seed := range uint64(30) {
		m := model{t: t, random: rand.New(rand.NewPCG(seed, 0)), items: make(map[string]*modelItem), now: time.Unix(1e9, 0)}
		m.backlog = backlog{layout: layout{dir: "/q", prioritized: seed%3 == 1, delayed: seed%3 == 2}, generation: 1}
		for range 200 {
			m.step()
			want := m.free()
			n := 1 + m.random.IntN(20)
			got := namesOf(m.backlog.free(wish{now: m.now}, n).entries)
			require.Equal(t, want[:min(n, len(want))], got, "seed %d", seed)
			require.EqualValues(t, m.created, m.backlog.creations, "seed %d", seed)
		}
	}
}

func TestALaneKeepsTheOrderAndStaysNearTheMostUrgentItems(t *testing.T) {
	l := layout{prioritized: true}
	var entries []*entry
	for i := range 1000 {
		entries = append(entries, l.entryOf(fmt.Sprintf("%s%010d", l.stem(priorityMark(int32(i/500))), i)))
	}
	var chosen lane
	now := time.Now()
	for _, among := range []int{16, 32, 64} {
		chosen.enter(entries, now)
		require.Equal(t, among, chosen.among)
		require.Subset(t, entries[:500], chosen.entries)
		require.True(t, slices.IsSortedFunc(chosen.entries, l.compare))
		require.InDelta(t, 500/among, len(chosen.entries), float64(500/among))
	}
	chosen.expire(now.Add(laneLife))
	require.False(t, chosen.active())
}
