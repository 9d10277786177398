package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"
)

// leastPerWave is far below what any workload does between two waves.
const leastPerWave = 3

func (r *run) operations() map[string]int {
	done := make(map[string]int)
	for _, w := range r.workers {
		if !w.audits {
			done[w.workload] += int(w.done.Load())
		}
	}
	return done
}

// checkEffort fails a run that has proved next to nothing.
func (r *run) checkEffort() error {
	const triesToLand, triesToTest = 4, 5
	var idle []string
	for workload, done := range r.operations() {
		if done < leastPerWave*len(r.waves) {
			idle = append(idle, fmt.Sprintf("%s made %d operations in %d waves", workload, done, len(r.waves)))
		}
	}
	for kind, missed := range r.missed {
		if missed >= triesToLand && r.landed[kind] == 0 {
			idle = append(idle, fmt.Sprintf("%q missed all %d times", kind, missed))
		}
	}
	if tested, tries := total(r.tested), r.keeperFaults(); tested*triesToTest < tries {
		idle = append(idle, fmt.Sprintf("%d holds were tested under G2, in %d tries", tested, tries))
	}
	return listed(idle)
}

func (r *run) keeperFaults() (n int) {
	for _, f := range slices.Concat(r.waves...) {
		if f.kind.aim == aKeeper {
			n++
		}
	}
	return n
}

func (r *run) summarize(out io.Writer) {
	fmt.Fprintf(out, "\nchaos: ran for %v\n", r.now().Round(time.Second))
	r.mu.Lock()
	defer r.mu.Unlock()
	printTally(out, "faults", r.landed)
	printTally(out, "faults that found nothing to strike", r.missed)
	printTally(out, "operations", r.operations())
	printTally(out, "hard cases", r.events)
	printTally(out, "holds that outlived a fault as G2 says", r.tested)
	printTally(out, "holds that G2 did not cover", r.untested)
}

func total(tally map[string]int) (sum int) {
	for _, n := range tally {
		sum += n
	}
	return sum
}

func printTally(out io.Writer, title string, tally map[string]int) {
	fmt.Fprintf(out, "%d %s\n", total(tally), title)
	for _, name := range slices.Sorted(maps.Keys(tally)) {
		fmt.Fprintf(out, "%9d  %s\n", tally[name], name)
	}
}
