package naming_test

import (
	"fmt"
	"hash/fnv"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/zktest"
)

// inMemory runs a test in virtual time, where synctest.Wait lets every change arrive.
func inMemory(t *testing.T, test func(*testing.T, *naming.Registry)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, naming.New(zktest.NewMemory(t).Connect(t, client.WithLogger(slog.New(slog.DiscardHandler))), base))
	})
}

func placed(id, zone, weight string) naming.Instance {
	in := instance(id)
	in.Metadata = map[string]string{naming.ZoneKey: zone, naming.WeightKey: weight}
	return in
}

func TestWeights(t *testing.T) {
	t.Parallel()
	inMemory(t, func(t *testing.T, r *naming.Registry) {
		want := map[string]int{"3": 3, " 4 ": 4, "2.0": 2, "0.5": 1, "": 1, "heavy": 1, "-2": 1, "NaN": 1}
		for weight := range want {
			register(t, r, placed("w"+weight, "", weight))
		}
		register(t, r, placed("spare", "", "0"))
		for id, payload := range map[string]string{
			"dubbo":  `{"@class":"org.apache.dubbo.registry.zookeeper.ZookeeperInstance","metadata":{}}`,
			"dubbo7": `{"@class":"org.apache.dubbo.registry.zookeeper.ZookeeperInstance","metadata":{"weight":"7"}}`,
			"spring": `{"@class":"org.springframework.cloud.zookeeper.discovery.ZookeeperInstance","metadata":{"weight":"5"}}`,
		} {
			in := instance(id)
			in.Payload = []byte(payload)
			register(t, r, in)
		}
		shares, total := map[string]int{"dubbo": 100, "dubbo7": 7, "spring": 5}, 112
		for weight, share := range want {
			shares["w"+weight], total = share, total+share
		}
		s := watch(t, r, naming.WithStrategy(naming.Weighted(naming.RoundRobin)))
		assert.Equal(t, shares, picks(t, s, total))
		assert.InDelta(t, 10, picks(t, s, 13)["dubbo"], 2, "its turns are spread over the cycle")
		random := watch(t, r, naming.WithStrategy(naming.Weighted(naming.Random)))
		assert.InEpsilon(t, 100*100, picks(t, random, 100*total)["dubbo"], 0.05)

		for id := range shares {
			s.ReportFailure(instance(id))
		}
		assert.Equal(t, map[string]int{"spare": 5}, picks(t, s, 5))
	})
}

func TestHugeWeightsDoNotHideTheOthersWhenTheyFail(t *testing.T) {
	t.Parallel()
	inMemory(t, func(t *testing.T, r *naming.Registry) {
		register(t, r, placed("a", "", "99999999999999999999"))
		register(t, r, placed("b", "", "1e999"))
		register(t, r, placed("c", "", "1"))
		register(t, r, placed("d", "", "3"))
		for _, last := range []naming.Strategy{naming.RoundRobin, naming.Random, naming.ByKey} {
			s := watch(t, r, naming.WithStrategy(naming.Weighted(last)))
			assert.InDelta(t, 2000, picks(t, s, 4000)["a"], 250)
			s.ReportFailure(instance("a"))
			s.ReportFailure(instance("b"))
			got := picks(t, s, 4000)
			assert.Equal(t, 4000, got["c"]+got["d"])
			assert.InDelta(t, 1000, got["c"], 250)
		}
	})
}

func TestZonesFallBackAndFiltersDoNot(t *testing.T) {
	t.Parallel()
	inMemory(t, func(t *testing.T, r *naming.Registry) {
		const near = 30
		register(t, r, placed("far", "west", ""))
		register(t, r, placed("banned", "east", ""))
		allowed := func(in naming.Instance) bool { return in.ID != "banned" }
		s := watch(t, r, naming.WithStrategy(naming.Filter(allowed, naming.PreferZone("East", naming.RoundRobin))))
		assert.Equal(t, map[string]int{"far": 3}, picks(t, s, 3), "the zone is empty")
		assert.Len(t, picks(t, watch(t, r, naming.WithStrategy(naming.PreferZone("", naming.RoundRobin))), 2), 2)

		for i := range near {
			register(t, r, placed(fmt.Sprint(i), "east", ""))
		}
		synctest.Wait()
		assert.ElementsMatch(t, slices.Repeat([]int{2}, near), slices.Collect(maps.Values(picks(t, s, 2*near))))

		s.ReportFailure(instance("0"))
		time.Sleep(time.Second)
		for i := 2; i < near; i++ {
			s.ReportFailure(instance(fmt.Sprint(i)))
		}
		assert.Equal(t, map[string]int{"1": 50}, picks(t, s, 50))
		s.ReportFailure(instance("1"))
		assert.Equal(t, map[string]int{"far": 50}, picks(t, s, 50), "the zone is down")
		s.ReportFailure(instance("far"))
		assert.NotContains(t, picks(t, s, 50), "far", "all have failed, so the zone counts again")
		time.Sleep(9 * time.Second)
		assert.Equal(t, map[string]int{"0": 50}, picks(t, s, 50), "its cooldown is the first to end")

		_, err := watch(t, r, naming.WithStrategy(naming.Filter(func(naming.Instance) bool { return false }, naming.Random))).Pick()
		require.ErrorIs(t, err, naming.ErrNoInstance)
	})
}

func TestTheOutermostPickerAppliesFirst(t *testing.T) {
	t.Parallel()
	inMemory(t, func(t *testing.T, r *naming.Registry) {
		register(t, r, placed("spare", "east", "0"))
		register(t, r, placed("light", "west", "1"))
		register(t, r, placed("heavy", "west", "3"))
		zoneFirst := watch(t, r, naming.WithStrategy(naming.PreferZone("east", naming.Weighted(naming.RoundRobin))))
		assert.Equal(t, map[string]int{"spare": 4}, picks(t, zoneFirst, 4))
		weightFirst := watch(t, r, naming.WithStrategy(naming.Weighted(naming.PreferZone("east", naming.RoundRobin))))
		assert.Equal(t, map[string]int{"light": 1, "heavy": 3}, picks(t, weightFirst, 4))
	})
}

func owners(t *testing.T, s *naming.Service, keys int) (ids []string) {
	for i := range keys {
		in, err := s.PickKey(fmt.Sprint("user-", i))
		require.NoError(t, err)
		ids = append(ids, in.ID)
	}
	return ids
}

func TestKeysKeepTheirInstancesInEveryVersion(t *testing.T) {
	t.Parallel()
	inMemory(t, func(t *testing.T, r *naming.Registry) {
		for _, id := range []string{"c", "a", "b"} {
			register(t, r, instance(id))
		}
		s := watch(t, r, naming.WithStrategy(naming.ByKey))
		for i, id := range owners(t, s, 24) {
			assert.Equal(t, "bacbaabcacbabbaaaaaaabbb"[i:i+1], id, i)
		}
		assert.Len(t, picks(t, s, 300), 3, "calls without a key are spread")
	})
}

// documentedOwner is the rule in the manual, by brute force.
func documentedOwner(key string, weights map[string]int) (owner string) {
	positions := func(text string) (all []uint64) {
		hash := fnv.New64a()
		hash.Write([]byte(text))
		for i := range uint64(16) {
			z := hash.Sum64() + (i+1)*0x9e3779b97f4a7c15
			z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
			z = (z ^ z>>27) * 0x94d049bb133111eb
			all = append(all, z^z>>31)
		}
		return all
	}
	lowest, starts := math.Inf(1), positions(key)
	for _, id := range slices.Sorted(maps.Keys(weights)) {
		for _, to := range positions(id) {
			for _, from := range starts {
				if score := float64(to-from) / float64(weights[id]); score < lowest {
					owner, lowest = id, score
				}
			}
		}
	}
	return owner
}

// The rule scores each instance alone, so a picker that follows it moves no key without need.
func TestKeysFollowTheDocumentedRuleThroughChanges(t *testing.T) {
	t.Parallel()
	inMemory(t, func(t *testing.T, r *naming.Registry) {
		s := watch(t, r, naming.WithStrategy(naming.Weighted(naming.ByKey)), naming.WithCooldown(time.Hour))
		random, healthy, regs := rand.New(rand.NewPCG(1, 9)), make(map[string]int), make(map[string]*naming.Registration)
		for step := range 60 {
			if ids := slices.Sorted(maps.Keys(healthy)); len(ids) < 3 || random.IntN(3) > 0 {
				id := fmt.Sprint("node-", step)
				healthy[id] = 1 + random.IntN(12)
				regs[id] = register(t, r, placed(id, "", fmt.Sprint(healthy[id])))
			} else if step%2 == 0 {
				id := ids[random.IntN(len(ids))]
				delete(healthy, id)
				require.NoError(t, regs[id].Close())
			} else {
				id := ids[random.IntN(len(ids))]
				delete(healthy, id)
				s.ReportFailure(instance(id))
			}
			synctest.Wait()
			for i, id := range owners(t, s, 40) {
				require.Equal(t, documentedOwner(fmt.Sprint("user-", i), healthy), id)
			}
		}
	})
}

func TestKeysAreSharedOutByWeightAndMoveOnlyToANewcomer(t *testing.T) {
	t.Parallel()
	inMemory(t, func(t *testing.T, r *naming.Registry) {
		for i := range 10 {
			register(t, r, placed(fmt.Sprint("node-", i), "", fmt.Sprint(1+i%2*2)))
		}
		s := watch(t, r, naming.WithStrategy(naming.Weighted(naming.ByKey)))
		before, counts := owners(t, s, 10000), make(map[string]int)
		register(t, r, instance("new"))
		synctest.Wait()
		for i, id := range owners(t, s, len(before)) {
			counts[before[i]]++
			if id != before[i] {
				require.Equal(t, "new", id)
				counts[id]++
			}
		}
		assert.InEpsilon(t, 10000/21, counts["new"], 0.2)
		for i := range 10 {
			assert.InEpsilon(t, 500*(1+i%2*2), counts[fmt.Sprint("node-", i)], 0.2)
		}
	})
}

type prepareFunc func(naming.Candidates) naming.PickFunc

func (f prepareFunc) Prepare(cs naming.Candidates) naming.PickFunc { return f(cs) }

func firstAdmitted(cs naming.Candidates) naming.PickFunc {
	return func(call naming.Call) (naming.Candidate, bool) {
		for c := range cs.All() {
			if call.Admits(c) {
				return c, true
			}
		}
		return naming.Candidate{}, false
	}
}

func TestOwnPickerComposesSeesFailuresAndMayUseTheService(t *testing.T) {
	t.Parallel()
	inMemory(t, func(t *testing.T, r *naming.Registry) {
		var s *naming.Service
		s = watch(t, r, naming.WithStrategy(naming.PreferZone("east", prepareFunc(func(cs naming.Candidates) naming.PickFunc {
			s.Snapshot()
			s.ReportFailure(instance("nobody"))
			return firstAdmitted(cs)
		}))))
		for _, in := range []naming.Instance{placed("a", "west", ""), placed("b", "east", ""), placed("c", "east", "")} {
			register(t, r, in)
		}
		synctest.Wait()
		for _, want := range []string{"b", "c", "a", "b"} {
			assert.Equal(t, map[string]int{want: 2}, picks(t, s, 2))
			s.ReportFailure(instance(want))
		}
	})
}

func TestBrokenPickersFailPicksAndNothingElse(t *testing.T) {
	t.Parallel()
	always := func(c naming.Candidate) naming.PickFunc {
		return func(naming.Call) (naming.Candidate, bool) { return c, true }
	}
	var old naming.Candidate
	for want, broken := range map[string]prepareFunc{
		"panicked: early": func(naming.Candidates) naming.PickFunc { panic("early") },
		"panicked: late": func(naming.Candidates) naming.PickFunc {
			return func(naming.Call) (naming.Candidate, bool) { panic("late") }
		},
		"returned nil":      func(naming.Candidates) naming.PickFunc { return nil },
		"not prepared with": func(naming.Candidates) naming.PickFunc { return always(naming.Candidate{}) },
		"was not prepared":  func(naming.Candidates) naming.PickFunc { return always(old) },
		"nil pointer":       naming.Weighted(nil).Prepare,
	} {
		inMemory(t, func(t *testing.T, r *naming.Registry) {
			var failing atomic.Bool
			register(t, r, instance("a"))
			s := watch(t, r, naming.WithStrategy(prepareFunc(func(cs naming.Candidates) naming.PickFunc {
				if failing.Load() {
					return broken(cs)
				}
				old = cs.At(0)
				return firstAdmitted(cs)
			})))
			failing.Store(true)
			register(t, r, instance("b"))
			synctest.Wait()
			_, err := s.Wait(t.Context())
			require.ErrorIs(t, err, naming.ErrPicker)
			require.ErrorContains(t, err, want)
			assert.Len(t, s.Instances(), 2)

			failing.Store(false)
			register(t, r, instance("c"))
			synctest.Wait()
			assert.Equal(t, map[string]int{"a": 1}, picks(t, s, 1))
		})
	}
	inMemory(t, func(t *testing.T, r *naming.Registry) {
		_, err := r.Watch(t.Context(), "B", naming.WithStrategy(nil))
		require.ErrorIs(t, err, client.ErrBadArguments)
	})
}

func TestPickDoesNotAllocate(t *testing.T) { // alone, as it counts every goroutine's allocations
	inMemory(t, func(t *testing.T, r *naming.Registry) {
		var services []*naming.Service
		for _, last := range []naming.Picker{naming.RoundRobin, naming.Random, naming.ByKey} {
			all := naming.Filter(naming.Instance.Available, naming.PreferZone("0", naming.Weighted(last)))
			services = append(services, watch(t, r, naming.WithStrategy(last)), watch(t, r, naming.WithStrategy(all)))
		}
		check := func(state string) {
			synctest.Wait()
			for i, s := range services {
				assert.Zero(t, testing.AllocsPerRun(200, func() {
					_, _ = s.Pick()
					_, _ = s.PickKey("a key that is longer than any buffer which the compiler keeps on the stack")
				}), "service %d, %s", i, state)
			}
		}
		check("empty")
		for i := range 40 {
			register(t, r, placed(fmt.Sprint(i), fmt.Sprint(i/20), fmt.Sprint(i%5)))
		}
		check("healthy")
		for i := range 40 {
			for _, s := range services {
				s.ReportFailure(instance(fmt.Sprint(i)))
			}
			if i%10 == 9 {
				check(fmt.Sprint(i+1, " failed"))
			}
		}
	})
}

func TestPickDoesNotAllocateWhileInstancesKeepFailing(t *testing.T) { // alone, for the same reason
	inMemory(t, func(t *testing.T, r *naming.Registry) {
		var fleet []naming.Instance
		for i := range 40 {
			fleet = append(fleet, register(t, r, placed(fmt.Sprint(i), fmt.Sprint(i/20), "")).Instance())
		}
		for _, last := range []naming.Strategy{naming.RoundRobin, naming.Random, naming.ByKey} {
			s, failed := watch(t, r, naming.WithStrategy(naming.PreferZone("0", last))), 0
			synctest.Wait()
			failNext := func() {
				s.ReportFailure(fleet[failed])
				failed++
			}
			reportAlone := testing.AllocsPerRun(20, failNext)
			assert.InDelta(t, reportAlone, testing.AllocsPerRun(10, func() {
				failNext()
				_, _ = s.PickKey("key")
			}), 0)
		}
	})
}

func TestTurnsStayEvenPastARunOfFailedInstances(t *testing.T) {
	t.Parallel()
	inMemory(t, func(t *testing.T, r *naming.Registry) {
		for i := range 30 {
			register(t, r, instance(fmt.Sprint(10+i)))
		}
		s := watch(t, r)
		for i := range 27 {
			s.ReportFailure(instance(fmt.Sprint(10 + i)))
		}
		for range 10 {
			require.Equal(t, map[string]int{"37": 1, "38": 1, "39": 1}, picks(t, s, 3))
		}
	})
}

func TestAReportDuringAPickDoesNotAdmitEarlierFailures(t *testing.T) {
	t.Parallel()
	inMemory(t, func(t *testing.T, r *naming.Registry) {
		for _, id := range []string{"a", "b", "c"} {
			register(t, r, instance(id))
		}
		var s *naming.Service
		s = watch(t, r, naming.WithStrategy(prepareFunc(func(cs naming.Candidates) naming.PickFunc {
			return func(call naming.Call) (naming.Candidate, bool) {
				defer s.ReportFailure(instance("b")) // as another goroutine may, just after the choice
				return firstAdmitted(cs)(call)
			}
		})))
		s.ReportFailure(instance("a"))
		assert.Equal(t, map[string]int{"b": 1, "c": 1}, picks(t, s, 2))
	})
}
