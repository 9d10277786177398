//go:build peers

package queue_test

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/queue"
)

func TestAClaimFromBeforeTheCallIsNoLostRace(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fixture) {
		waiting := f.wait()
		f.put(f.direct, numbers(100)...)
		require.NoError(t, waiting.Value(t).Ack(f.ctx))
		f.Proxy.Delay(farRoundTrip / 2)
		f.take(f.direct, "1") // The event of this claim is still on its way.
		f.finish(f.q, "2", "3", "4")
	})
}

// The acknowledgement has more events than the waiting consumer's subscription allows.
func TestItemsThatWentUnnoticedAreNoLostRace(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fixture) {
		f.put(f.direct, numbers(500)...)
		held, err := f.direct.TakeBatch(f.ctx, 500)
		require.NoError(t, err)
		waiting := testkit.Go(func() (*queue.Item, error) { return f.q.Take(f.ctx) })
		time.Sleep(time.Second)
		f.Proxy.Delay(25 * time.Millisecond)
		require.NoError(t, f.direct.Ack(f.ctx, held...))
		time.Sleep(2 * time.Second)
		f.put(f.direct, numbers(100)...)
		assert.Equal(t, "0", string(waiting.Value(t).Data))
		f.finish(f.q, "1", "2", "3")
	})
}

// A rota has consumers take one after another, so that none of them ever loses a race.
type rota struct {
	*fixture
	random    *rand.Rand
	consumers []*queue.Queue
	held      map[*queue.Queue][]*queue.Item
	put, took int
}

func (r *rota) anyConsumer() *queue.Queue { return r.consumers[r.random.IntN(len(r.consumers))] }

// anyCount is mostly small, and sometimes more than a subscription allows.
func (r *rota) anyCount() int { return 1 + r.random.IntN(1<<r.random.IntN(9)) }

func (r *rota) putSome() {
	var items [][]byte
	for range r.anyCount() {
		items = append(items, []byte(strconv.Itoa(r.put)))
		r.put++
	}
	require.NoError(r.t, r.direct.Put(r.t.Context(), items...))
}

func (r *rota) ackSome() {
	q := r.anyConsumer()
	require.NoError(r.t, q.Ack(r.t.Context(), r.held[q]...))
	r.held[q] = nil
}

func (r *rota) takeSome() {
	q, limit := r.anyConsumer(), r.anyCount()
	taking := testkit.Go(func() ([]*queue.Item, error) { return q.TakeBatch(r.t.Context(), limit) })
	if r.took == r.put {
		const untilItWaits = 5 * time.Second
		time.Sleep(untilItWaits)
		r.ackSome()
		time.Sleep(untilItWaits)
		r.putSome()
	}
	for _, item := range taking.Value(r.t) {
		require.Equal(r.t, strconv.Itoa(r.took), string(item.Data))
		r.took++
		r.held[q] = append(r.held[q], item)
	}
}

func TestConsumersThatTakeInTurnsKeepTheOrder(t *testing.T) {
	t.Parallel()
	layouts := [][]queue.Option{nil, {queue.WithPriorities()}, {queue.WithLockPath("/locks")}}
	for seed := range 40 {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			inVirtualTime(t, func(_ *testing.T, f *fixture) {
				r := &rota{
					fixture: f, random: rand.New(rand.NewPCG(uint64(seed), 0)),
					consumers: append(f.onClients(2), f.direct), held: make(map[*queue.Queue][]*queue.Item),
				}
				f.Proxy.Delay(25 * time.Millisecond)
				steps := []func(){r.putSome, r.ackSome, r.takeSome, r.takeSome, r.takeSome}
				for range 100 {
					steps[r.random.IntN(len(steps))]()
				}
			}, layouts[seed%len(layouts)]...)
		})
	}
}
