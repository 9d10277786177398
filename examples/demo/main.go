// Command demo has ten clients take turns on one lock while things go wrong,
// and checks what it prints.
//
//	go run ./examples/demo                     # starts a server in memory, and restarts it
//	go run ./examples/demo -ensemble           # starts three real servers, and kills their leader
//	go run ./examples/demo -servers zk1:2181   # uses yours, and causes no faults
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

const (
	lockPath       = "/mutex-lock"
	clients        = 10
	sessionTimeout = 6 * time.Second
	timeLimit      = 28 * time.Second
)

func main() {
	servers := flag.String("servers", "", "connect string of your own servers")
	ensemble := flag.Bool("ensemble", false, "start three real servers, which needs Java and ZooKeeper")
	flag.Parse()
	ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
	err := run(ctx, *servers, *ensemble, newJournal(os.Stdout))
	cancel()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo failed:", err)
		os.Exit(1)
	}
}

// An actor is one client, and what it does when its turn comes.
type actor struct {
	number  int
	servers string
	client  *client.Client
	mutex   *lock.Mutex
	journal *journal
	act     func(context.Context, *actor) error
	outcome error // what Do is expected to return
}

func run(ctx context.Context, servers string, useEnsemble bool, journal *journal) error {
	var harmServer func(context.Context, *actor) error // nil if the servers are not ours to harm
	switch {
	case servers != "" && useEnsemble:
		return errors.New("give either -servers or -ensemble")
	case useEnsemble:
		ensemble, err := zktest.StartEnsemble(ctx, 3)
		if err != nil {
			return err
		}
		defer ensemble.Close()
		servers, harmServer = ensemble.ConnectString(), killLeader(ensemble)
		journal.say("started three ZooKeeper servers: %s", servers)
	case servers == "":
		memory := zktest.StartMemory()
		defer memory.Close()
		servers, harmServer = memory.ConnectString(), restart(memory)
		journal.say("started a server in memory: %s", servers)
	}

	actors := make([]*actor, clients)
	for i := range actors {
		actors[i] = &actor{number: i + 1, servers: servers, journal: journal, act: work}
	}
	actors[1].act = reenter
	if harmServer != nil {
		proxy, err := zktest.StartProxy(servers)
		if err != nil {
			return err
		}
		defer proxy.Close()
		actors[4].act = harmServer
		actors[6].act, actors[6].servers, actors[6].outcome = cutOff(proxy), proxy.ConnectString(), lock.ErrLost
	}
	for _, a := range actors {
		var err error
		a.client, err = client.Connect(ctx, a.servers, client.WithSessionTimeout(sessionTimeout), client.WithLogger(nil))
		if err != nil {
			return err
		}
		defer a.client.Close()
		a.mutex = lock.New(a.client, lockPath, lock.WithLabel(a.String()))
	}

	if err := takeTurns(ctx, actors); err != nil {
		return err
	}
	journal.say("checked: %d turns in ticket order, with rising tokens and no overlap", len(actors))
	return nil
}

// takeTurns keeps the lock shut until the actors stand in line by number.
func takeTurns(ctx context.Context, actors []*actor) error {
	gate, err := actors[0].mutex.Acquire(ctx)
	if err != nil {
		return err
	}
	defer gate.Release()
	results := make(chan error, len(actors))
	for _, a := range actors {
		go func() { results <- a.takeTurn(ctx) }()
		queued := false
		for !queued {
			line, err := a.mutex.Contenders(ctx)
			if err != nil {
				return err
			}
			queued = len(line) > a.number
			time.Sleep(time.Millisecond)
		}
	}
	actors[0].journal.say("%d clients are in line for %s", len(actors), lockPath)

	errs := []error{gate.Release()}
	for range actors {
		errs = append(errs, <-results)
	}
	return errors.Join(errs...)
}

func (a *actor) String() string { return fmt.Sprintf("client %2d", a.number) }

func (a *actor) takeTurn(ctx context.Context) error {
	var verdict error
	err := a.mutex.Do(ctx, func(ctx context.Context) error {
		if verdict = a.journal.begin(a, a.mutex.HoldFrom(ctx).Token()); verdict == nil {
			defer a.journal.end()
			verdict = a.act(ctx, a)
		}
		return nil
	})
	if !errors.Is(err, a.outcome) {
		return fmt.Errorf("%v expected %v and got: %v", a, a.outcome, errors.Join(err, verdict)) //nolint:errorlint // not a cause
	}
	return verdict
}
