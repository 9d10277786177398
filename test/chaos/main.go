// Chaos works every recipe from many clients while it harms a three-server
// ensemble, and checks the guarantees. See README.md beside this file.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	serveIfPuppet()
	if err := command(); err != nil {
		fmt.Fprintln(os.Stderr, "chaos: FAIL:", err)
		os.Exit(1)
	}
}

func command() error {
	duration := flag.Duration("duration", time.Minute, "how long the schedule of faults is")
	seed := flag.Uint64("seed", 0, "fixes the schedule; 0 picks one")
	control := flag.String("control", "", `run "lock" (the driver's) or "counter" (a naive one) in place of the recipes, which should fail`)
	list := flag.Bool("list", false, "print the schedule, and run nothing")
	flag.Parse()

	workloads := allWorkloads
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case *duration <= 0:
		return errors.New("the duration must be above zero")
	case controls[*control] != nil:
		workloads = []workload{controls[*control]}
	case *control != "":
		return fmt.Errorf(`the control is %q, not "lock" or "counter"`, *control)
	}
	if *seed == 0 {
		*seed = 1 + rand.Uint64N(1e9)
	}
	waves := ensembleClimate(localTimeout).schedule(*seed, *duration)
	fmt.Printf("chaos: seed %d; repeat with make chaos DURATION=%v SEED=%[1]d\n", *seed, *duration)
	if *list {
		for i, w := range waves {
			fmt.Printf("wave %d: %v\n", i+1, w)
		}
		return nil
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ensemble, err := startLocalCluster(ctx)
	if err != nil {
		return err
	}
	defer ensemble.Close()
	err = plan{cluster: ensemble, timeout: localTimeout, waves: waves, workloads: workloads, out: os.Stdout}.run(ctx)
	if err != nil {
		return fmt.Errorf("seed %d: %w", *seed, err)
	}
	fmt.Printf("chaos: PASS: seed %d\n", *seed)
	return nil
}
