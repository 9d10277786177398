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
	const triesToLand = 4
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
	return listed(idle)
}

func (r *run) summarize(out io.Writer) {
	fmt.Fprintf(out, "\nchaos: ran for %v\n", r.now().Round(time.Second))
	r.mu.Lock()
	defer r.mu.Unlock()
	printTally(out, "faults", r.landed)
	printTally(out, "faults that found nothing to strike", r.missed)
	printTally(out, "operations", r.operations())
	printTally(out, "hard cases", r.events)
}

func printTally(out io.Writer, title string, tally map[string]int) {
	total := 0
	for _, n := range tally {
		total += n
	}
	fmt.Fprintf(out, "%d %s\n", total, title)
	for _, name := range slices.Sorted(maps.Keys(tally)) {
		fmt.Fprintf(out, "%9d  %s\n", tally[name], name)
	}
}
