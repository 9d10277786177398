package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
)

var (
	simulationSeed = flag.Uint64("simulation.seed", 1, "the seed of the first run, or 0 to pick one; each further run takes the next")
	simulationOnly = flag.String("simulation.workload", "", "runs just the workloads whose function's name has this in it, such as shard")
	simulatedTime  = flag.Duration("simulation.length", 45*time.Second, "how long each run's schedule is; the default suits the race detector")
	simulationTime = flag.Duration("simulation.duration", 0, "for how long to start further runs, in real time")
)

// simulatedWorkloads is how many a run has. With fewer, the same processor time gives more faults.
const simulatedWorkloads = 4

// simulationClimate lacks what needs several servers or real time. Its waves are denser instead.
func simulationClimate(rng *rand.Rand) climate {
	// A restart renews every session, and so would blunt the other faults if every run had them.
	restarts := rng.IntN(4) == 0
	keeper := keeperFaultKinds[rng.IntN(len(keeperFaultKinds))]
	c := ensembleClimate(defaultTimeout).without(func(k *faultKind) bool {
		switch k.aim {
		case theLeader, aFollower:
			return true
		case everyServer:
			return !restarts
		case aKeeper:
			return k.realTime || k != keeper
		}
		return k.realTime
	})
	c.least = 10
	return c
}

// runsPerDeal is how many consecutive seeds share out the workloads among them.
func runsPerDeal() uint64 {
	return uint64((len(recipeWorkloads) + simulatedWorkloads - 1) / simulatedWorkloads)
}

// simulationPlan is fixed by the seed. It lacks a cluster, which must be made in the bubble.
func simulationPlan(seed uint64) plan {
	rng := rand.New(rand.NewPCG(seed, 1))
	p := plan{timeout: defaultTimeout, virtual: true, waves: simulationClimate(rng).schedule(seed, *simulatedTime)}
	order := rand.New(rand.NewPCG(seed/runsPerDeal(), 2)).Perm(len(recipeWorkloads))
	for _, i := range slices.Collect(slices.Chunk(order, simulatedWorkloads))[seed%runsPerDeal()] {
		p.workloads = append(p.workloads, recipeWorkloads[i])
	}
	return p
}

func workloadsNamed(part string) []workload {
	return slices.DeleteFunc(slices.Clone(recipeWorkloads), func(w workload) bool {
		return !strings.Contains(path.Ext(runtime.FuncForPC(reflect.ValueOf(w).Pointer()).Name()), part)
	})
}

func simulate(t *testing.T, seed uint64, p plan, sum tally) {
	t.Helper()
	repeat := fmt.Sprintf("repeat with make simulate SEED=%d DURATION=0", seed)
	// Virtual time stands still while a goroutine spins or waits for a mutex, so no deadline in it would end that.
	watchdog := time.AfterFunc(5*patience, func() {
		debug.SetTraceback("all")
		panic("simulation: FAIL: virtual time stands still; " + repeat)
	})
	defer watchdog.Stop()
	synctest.Test(t, func(t *testing.T) {
		var progress testkit.Log
		p.cluster, p.out = newMemoryCluster(t), &progress
		if err := p.play(t.Context(), sum); err != nil {
			t.Fatalf("%s\nsimulation: FAIL: seed %d: %v\n%s", &progress, seed, err, repeat)
		}
	})
}

// It is not parallel, since the checks for leaks see the goroutines of the whole process.
func TestSimulation(t *testing.T) {
	seed := *simulationSeed
	if seed == 0 {
		seed = 1 + rand.Uint64N(1e9)
	}
	first, start, sum := seed, time.Now(), newTally()
	var waves []wave
	for ; seed == first || time.Since(start) < *simulationTime; seed++ {
		p := simulationPlan(seed)
		if *simulationOnly != "" {
			p.workloads = workloadsNamed(*simulationOnly)
			require.NotEmpty(t, p.workloads, "no workload has that name")
		}
		waves = append(waves, p.waves...)
		simulate(t, seed, p, sum)
	}
	fmt.Fprintf(t.Output(), "simulation: seeds %d to %d, %v of schedule in %v\n",
		first, seed-1, time.Duration(seed-first)*(*simulatedTime), time.Since(start).Round(time.Second))
	sum.print(t.Output())
	// Until every workload has had its turn, a kind of fault may have had nothing to strike.
	if *simulationOnly == "" && seed-first >= 2*runsPerDeal() {
		require.NoError(t, sum.checkFaults(waves))
	}
}

func TestSeedFixesTheSimulation(t *testing.T) {
	t.Parallel()
	assert.Equal(t, simulationPlan(7).waves, simulationPlan(7).waves)
	assert.NotEqual(t, simulationPlan(7).waves, simulationPlan(8).waves)
}
