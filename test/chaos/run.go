package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/goleak"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
)

// A plan says what a run does.
type plan struct {
	cluster   cluster
	timeout   time.Duration // the shortest session timeout
	virtual   bool          // nothing stalls in virtual time, so such a run has no gauges
	waves     []wave
	workloads []workload
	out       io.Writer
	evidence  string // where a failure's directory goes; "" is the system's temporary one
}

// A workload adds its workers and checks to a run. It is called before any fault.
type workload func(ctx context.Context, r *run) error

// recipeWorkloads need nothing but clients, so they also run in virtual time.
var recipeWorkloads = []workload{
	mutexWorkload, quietMutexWorkload, rwlockWorkload, semaphoreWorkload, multiWorkload, electionWorkload, fencedWorkload,
	barrierWorkload, doubleBarrierWorkload, counterWorkload, queueWorkload, shardWorkload, scheduleWorkload, liveLimitWorkload,
	configWorkload, mirrorWorkload, overlapWorkload, presenceWorkload, namingWorkload, counterObserverWorkload, electionObserverWorkload,
	manyKeysWorkload,
}

var allWorkloads = append(slices.Clip(recipeWorkloads), puppetWorkload)

// A run is a plan under way. It ends at the first violation.
type run struct {
	plan
	tempo
	*journal
	life context.Context
	fail context.CancelCauseFunc

	chroot   string
	log      *slog.Logger
	operator *client.Client // behind no proxy
	members  []*member
	hermits  []*member   // each knows one server and no other
	keepers  []*member   // whose holds measure G2
	gauges   []*gauge    // one for each server
	everyone []*member   // all of the above
	servers  []server    // by their roles when the wave began
	healed   atomic.Bool // the last wave is over

	// Workloads fill these in.
	workers   []*worker
	finishers []func(context.Context) error // last checks, once the workers have stopped
	closers   []func()                      // called after a failure too
	fences    []*fence
	puppet    *puppet
	prey      []string // patterns of the nodes that an operator may delete
	kept      sync.Map // has the paths that are meant to stay, as keys
}

func (r *run) sheltered() []*member { return r.members[:shelteredMembers] }
func (r *run) exposed() []*member   { return r.members[shelteredMembers:patientMember] }

// victim returns the client at which a fault is aimed.
func (r *run) victim(f fault) *member {
	if f.kind.aim == aKeeper {
		return r.keepers[f.target]
	}
	return r.members[f.target]
}

// run prints a summary, and returns nil if every check has passed.
func (p plan) run(ctx context.Context) error {
	start, sum := time.Now(), newTally()
	err := p.play(ctx, sum)
	fmt.Fprintf(p.out, "\nchaos: ran for %v\n", time.Since(start).Round(time.Second))
	sum.print(p.out)
	if err != nil {
		return err
	}
	return sum.checkFaults(p.waves)
}

// play returns the first violation, and adds what has happened to sum.
func (p plan) play(ctx context.Context, sum tally) error {
	dir, err := os.MkdirTemp(p.evidence, "docent-chaos-")
	if err != nil {
		return err
	}
	logFile, err := os.Create(filepath.Join(dir, "clients.log")) //nolint:gosec // in the directory just made
	if err != nil {
		return err
	}
	defer logFile.Close()
	r := &run{
		plan: p, tempo: tempoFor(p.timeout), journal: newJournal(dir), chroot: "/chaos-" + strings.ToLower(rand.Text()[:8]),
		log: slog.New(slog.NewTextHandler(logFile, nil)),
	}
	r.life, r.fail = context.WithCancelCause(ctx)
	defer r.fail(nil)

	others := []goleak.Option{ // the links between local servers come and go
		goleak.IgnoreCurrent(), goleak.IgnoreAnyFunction(zktestPrefix + "peerLink.relay"), goleak.IgnoreAnyFunction(zktestPrefix + "copyThrough"),
	}
	if err := r.perform(r.life); err != nil {
		r.fail(err)
	}
	r.disconnect()
	if err = context.Cause(r.life); err == nil {
		err = r.eventually(ctx, "goroutines are left after the clients were closed", func(context.Context) error { return goleak.Find(others...) })
	}
	r.addTo(sum)
	if err != nil {
		return errors.Join(err, r.checkServersAgree(ctx), r.writeViews(), fmt.Errorf("porcupine's views and the clients' log are in %s", dir))
	}
	return os.RemoveAll(dir)
}

func (r *run) perform(ctx context.Context) error {
	if err := r.connect(ctx); err != nil {
		return err
	}
	r.pause(ctx, 50*time.Millisecond) // a client may start goroutines after Connect has returned
	idle := libraryGoroutines()
	if err := r.exercise(ctx); err != nil {
		return err
	}
	// Closing the clients would take orphans and watches away unseen.
	if err := r.checkLeftovers(ctx, idle); err != nil {
		return err
	}
	return r.checkEffort()
}

// exercise runs the workloads through every wave, and then their last checks.
func (r *run) exercise(ctx context.Context) error {
	defer func() {
		for _, release := range r.closers {
			release()
		}
	}()
	setup, cancel := r.withTimeout(ctx, patience)
	defer cancel()
	for _, add := range r.workloads {
		if err := add(setup, r); err != nil {
			return fmt.Errorf("set a workload up: %w", err)
		}
	}

	for _, g := range r.gauges {
		r.workers = append(r.workers, &worker{workload: "gauge", name: g.String(), pause: gaugePause, step: g.write})
	}

	stop := r.startWorkers(ctx)
	if err := r.weather(ctx); err != nil {
		r.fail(err)
	}
	if err := stop(); err != nil {
		return err
	}

	ending, cancel := r.withTimeout(ctx, patience)
	defer cancel()
	for _, finish := range r.finishers {
		if err := finish(ending); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) weather(ctx context.Context) error {
	if err := r.awaitRecovery(ctx); err != nil {
		return err
	}
	for i := range r.waves {
		if err := r.weatherWave(ctx, i); err != nil {
			return err
		}
	}
	r.healed.Store(true)
	// The second time, every step has begun after the healing.
	return errors.Join(r.findRoles(ctx), r.awaitRecovery(ctx), r.awaitRecovery(ctx))
}

// weatherWave returns when the workers have recovered from the wave.
func (r *run) weatherWave(ctx context.Context, i int) error {
	t, err := r.beginTrial(ctx, i)
	defer t.release()
	if err != nil {
		return err
	}
	r.pause(ctx, calm)
	if err := r.findRoles(ctx); err != nil {
		return err
	}
	fmt.Fprintf(r.out, "%7.1fs wave %d of %d: %v\n", r.now().Seconds(), i+1, len(r.waves), r.waves[i])
	var all sync.WaitGroup
	for _, f := range r.waves[i] {
		all.Go(func() { r.inflict(ctx, f) })
	}
	all.Wait()
	for _, m := range r.everyone {
		m.proxy.Reset() // nobody reads its record of requests
	}
	if err := r.awaitRecovery(ctx); err != nil {
		return err
	}
	return t.judge(ctx)
}

func (r *run) findRoles(ctx context.Context) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := r.withTimeout(ctx, patience)
	defer cancel()
	r.servers, err = r.cluster.roles(ctx)
	return err
}

func (r *run) inflict(ctx context.Context, f fault) {
	if !chans.Sleep(ctx, f.after) {
		return
	}
	start := r.now()
	r.log.Info("fault begins", "fault", f)
	err := f.kind.inflict(ctx, r, f)
	r.log.Info("fault ends", "fault", f, "err", err)
	if err != nil && !errors.Is(err, errMissed) {
		r.fail(fmt.Errorf("%v: %w", f, err))
	}
	r.noteFault(f, start, err == nil)
}
