package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/counter"
)

// An integer is a shared counter.
type integer interface {
	Get(context.Context) (int64, error)
	Add(ctx context.Context, delta int64) (int64, error)
	Set(ctx context.Context, value int64) error
	CompareAndSet(ctx context.Context, expected, value int64) (bool, error)
}

// Porcupine's work doubles with each write in doubt, and grows with the square of a
// history's length. So the workers move to a new counter at either of these limits.
const epochOperations, epochDoubts = 200, 4

// An epoch is the whole history of one counter.
type epoch struct {
	path    string
	calls   sync.WaitGroup
	history []porcupine.Operation
	doubts  int
}

// A counterLane is some workers, and the counters that they share one after another.
type counterLane struct {
	*run
	name string
	open func(c *client.Client, path string) integer

	mu     sync.Mutex
	epochs []*epoch // not yet checked; the last is in use
	begun  int
}

func counterWorkload(_ context.Context, r *run) error {
	open := func(c *client.Client, path string) integer { return counter.New(c, path) }
	m := r.members
	// Two workers on one client have their writes combined.
	r.addCounterLane("counter-a", open, m[0], m[0], m[1], m[5], m[patientMember])
	r.addCounterLane("counter-b", open, m[2], m[3], m[4], m[6], m[7])
	return nil
}

func (r *run) addCounterLane(name string, open func(*client.Client, string) integer, members ...*member) {
	l := &counterLane{run: r, name: name, open: open}
	l.beginEpoch()
	for i, m := range members {
		var seen int64
		r.addWorker("counter", m, 25*time.Millisecond*time.Duration(len(members)), func(ctx context.Context) (bool, error) {
			return l.operate(ctx, 1+i, m, &seen)
		})
	}
	r.finishers = append(r.finishers, func(context.Context) error { l.beginEpoch(); return nil })
	r.addAudit(name, l.audit)
}

func (l *counterLane) beginEpoch() {
	e := &epoch{path: fmt.Sprint("/", l.name, "/", l.begun)}
	l.epochs, l.begun = append(l.epochs, e), l.begun+1
	l.keep(e.path)
}

func (l *counterLane) operate(ctx context.Context, worker int, m *member, seen *int64) (bool, error) {
	l.mu.Lock()
	e := l.epochs[len(l.epochs)-1]
	e.calls.Add(1)
	l.mu.Unlock()
	defer e.calls.Done()

	op := counterOp{verb: anyOf([]verb{get, get, add, add, add, add, set, swap}), arg: 1 + rand.Int64N(1e6), expected: *seen}
	call := l.now()
	var result counterResult
	outcome, err := m.write(ctx, func() (err error) {
		result, err = op.apply(ctx, l.open(m.Client, e.path))
		return err
	})
	returned := l.now()
	if outcome == notApplied { // if it was after all, a later result shows it
		return false, err
	}
	*seen, result.unknown = result.value, outcome == inDoubt

	l.mu.Lock()
	defer l.mu.Unlock()
	e.history = append(e.history, porcupine.Operation{ClientId: worker, Input: op, Output: result, Call: int64(call), Return: int64(returned)})
	if result.unknown {
		e.doubts++
		l.note("counter writes in doubt")
	}
	if e == l.epochs[len(l.epochs)-1] && (len(e.history) >= epochOperations || e.doubts >= epochDoubts) {
		l.beginEpoch()
	}
	return !result.unknown, err
}

// audit reads each counter that is no longer in use, and checks its history.
func (l *counterLane) audit(ctx context.Context) error {
	for {
		l.mu.Lock()
		e, inUse := l.epochs[0], len(l.epochs) == 1
		l.mu.Unlock()
		if inUse {
			return nil
		}
		e.calls.Wait()
		call := l.now()
		last, err := counterOp{verb: get}.apply(ctx, l.open(l.operator, e.path))
		if err != nil {
			return err
		}
		history := append(e.history, porcupine.Operation{Input: counterOp{verb: get}, Output: last, Call: int64(call), Return: int64(l.now())})
		if err := l.judge(l.name, counterModel, leaveDoubtsOpen(history)); err != nil {
			return err
		}
		l.mu.Lock()
		l.epochs[0], l.epochs = nil, l.epochs[1:]
		l.mu.Unlock()
	}
}
