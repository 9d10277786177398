package session

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/zkdocent/docent/internal/wire"
)

const (
	// probeSteps is how many steps a probe may last.
	probeSteps = 8
	// attemptSteps is how many steps an attempt may last, unless it is given up for another.
	attemptSteps = 16
)

// mostDoublings limits the doubling of an attempt's time to 8 steps, which is half of attemptSteps.
const mostDoublings = 3

// forgivenRefusals is how many logins an address may refuse before that counts as its answer.
// ZooKeeper 3.8.0 now and then refuses a good one, when several clients log in at once.
const forgivenRefusals = 2

// A search finds a server that takes the session. It does two kinds of thing:
//
//   - An attempt is a real handshake. Two handshakes for one session displace each other, so only one
//     attempt runs at a time.
//   - A probe is a handshake for a session that cannot exist. It shows whether an address is serving,
//     and any number can run side by side.
//
// The first attempt goes straight to the resolver's first address. If that fails or is slow, the search
// probes every address, and gives the next attempt to one that has answered. So silent addresses cost
// one step at most, however many there are.
//
// A slow attempt is given up only for an address that has answered, so a slow link still connects. That
// may be the attempt's own address: behind a load balancer, a new socket can reach another server.
//
// All its state belongs to the goroutine that calls run. Probes and attempts report through results.
type search struct {
	dialer   *dialer
	resolver *resolver
	session  *Session
	resume   wire.Session

	step    time.Duration // the search's unit of time; see stepFor
	targets map[endpoint]*target
	attempt *attempt  // nil between attempts
	probeAt time.Time // when probing starts; zero until the first attempt has started
	results chan result
	workers sync.WaitGroup
}

// A target is what a search knows of one address.
type target struct {
	endpoint
	latency   time.Duration // of the latest probe to succeed; starting a probe or an attempt resets it to zero
	nextProbe time.Time
	attempted time.Time // when it last had an attempt

	err        error // of its last probe or attempt that failed
	givenUpErr error // of its last attempt that was given up, which says what that waited for
	failures   int
	refusals   int // how many of its refused logins were forgiven
	slow       int // how many of its attempts were given up
}

// hasAnswered reports whether the target is ready for an attempt.
func (t *target) hasAnswered() bool { return t.latency > 0 }

type attempt struct {
	target  *target
	cancel  context.CancelFunc
	givenUp bool
}

// A result is that of a probe, or else of the attempt.
type result struct {
	target  *target
	probe   bool
	latency time.Duration
	conn    *wire.Conn
	err     error
}

// stepFor returns how long an attempt has before another may take its place, and how
// often a silent address is probed.
func stepFor(s *Session) time.Duration {
	const least, most = 250 * time.Millisecond, time.Second
	step := min(cmp.Or(s.lease.Timeout(), s.Config().Timeout)/12, most)
	if s.lease.atStake() { // A hold cannot afford the lower bound.
		return step
	}
	return max(step, least)
}

// run goes on until a server takes the session or says that it has expired, or ctx ends.
// It tells report of each failure, and also stops if that returns false.
func (s *search) run(ctx context.Context, report func(failure) bool) (*wire.Conn, endpoint, error) {
	s.step = stepFor(s.session)
	s.targets = make(map[endpoint]*target)
	s.results = make(chan result)
	ctx, cancel := context.WithCancel(ctx)
	defer s.workers.Wait()
	defer cancel()
	ticks := time.NewTicker(max(s.step/16, time.Millisecond))
	defer ticks.Stop()
	lookups := time.NewTicker(s.step)
	defer lookups.Stop()

	s.resolver.refresh()
	for {
		s.advance(ctx)
		select {
		case <-ticks.C:
			continue
		case <-lookups.C:
			s.resolver.refresh()
		case l := <-s.resolver.results:
			l.apply()
		case r := <-s.results:
			if !r.probe && (r.err == nil || errors.Is(r.err, wire.ErrSessionExpired)) {
				return r.conn, r.target.endpoint, r.err
			}
			s.note(r)
		case <-ctx.Done():
			return nil, endpoint{}, context.Cause(ctx)
		}
		if f := s.describe(); !report(f) {
			return nil, endpoint{}, f.err
		}
	}
}

// advance starts and gives up whatever is due.
func (s *search) advance(ctx context.Context) {
	now := time.Now()
	targets := s.knownTargets()
	if s.probeAt.IsZero() && len(targets) > 0 {
		s.probeAt = now.Add(s.step / 2)
		s.startAttempt(ctx, targets[0])
	}
	next := nextToTry(targets)
	for _, t := range targets {
		if t != next && !now.Before(s.probeAt) && !now.Before(t.nextProbe) {
			s.startProbe(ctx, t)
		}
	}
	if next == nil {
		return
	}
	if s.attempt == nil {
		s.startAttempt(ctx, next)
	} else if now.Sub(s.attempt.target.attempted) >= s.patienceBefore(next) {
		s.attempt.givenUp = true
		s.attempt.cancel() // Its result comes soon, and then next has its attempt.
	}
}

// knownTargets returns a target for each address that the resolver has now, in its order.
func (s *search) knownTargets() (targets []*target) {
	for _, server := range s.resolver.servers {
		for _, address := range server.addresses {
			targets = append(targets, s.target(server, address))
		}
	}
	return targets
}

// nextToTry returns, of the targets that have answered, the one whose last attempt is oldest, or nil.
func nextToTry(targets []*target) (next *target) {
	for _, t := range targets {
		if t.hasAnswered() && (next == nil || t.attempted.Before(next.attempted)) {
			next = t
		}
	}
	return next
}

// patienceBefore returns how long the running attempt may last before next takes its place. That
// doubles each time that next was slow itself, or servers that are all slow would take the attempt
// from each other for ever.
func (s *search) patienceBefore(next *target) time.Duration {
	return max(s.step<<min(next.slow, mostDoublings), 2*next.latency)
}

func (s *search) target(server *server, address string) *target {
	at := endpoint{server.host, address}
	if s.targets[at] == nil {
		s.targets[at] = &target{endpoint: at}
	}
	return s.targets[at]
}

func (s *search) startProbe(ctx context.Context, t *target) {
	started := time.Now()
	t.nextProbe = started.Add(s.step)
	t.latency = 0
	s.start(ctx, probeSteps, func(ctx context.Context) result {
		err := s.dialer.probe(ctx, t.endpoint, s.resume.LastZxid)
		return result{target: t, probe: true, latency: max(time.Since(started), 1), err: err}
	})
}

func (s *search) startAttempt(ctx context.Context, t *target) {
	t.attempted = time.Now()
	t.latency = 0
	s.attempt = &attempt{target: t, cancel: s.start(ctx, attemptSteps, func(ctx context.Context) result {
		conn, err := s.dialer.open(ctx, t.endpoint, s.session, s.resume)
		return result{target: t, conn: conn, err: err}
	})}
}

// start runs work for that many steps at most, and returns a function that gives it up.
func (s *search) start(ctx context.Context, steps time.Duration, work func(context.Context) result) context.CancelFunc {
	bounded, cancel := context.WithTimeout(ctx, steps*s.step)
	s.workers.Go(func() {
		defer cancel()
		r := work(bounded)
		select {
		case s.results <- r:
		case <-ctx.Done():
			if r.conn != nil {
				r.conn.Close()
			}
		}
	})
	return cancel
}

// note takes in any result but that of an attempt which ends the search.
func (s *search) note(r result) {
	if r.probe {
		s.noteProbe(r)
		return
	}
	givenUp := s.attempt.givenUp
	s.attempt = nil
	s.probeAt = time.Now()
	if !givenUp {
		s.noteFailure(r)
		return
	}
	// The first attempts get little time, so being slow counts as a failure only after several.
	t := r.target
	t.givenUpErr = r.err
	t.slow++
	if t.slow > mostDoublings {
		t.err = r.err
	}
}

func (s *search) noteProbe(r result) {
	if r.err == nil {
		r.target.latency = r.latency
		return
	}
	// A server at its limit of connections hangs up on a probe, while the attempt there may yet succeed.
	beingAttempted := s.attempt != nil && s.attempt.target == r.target
	if !beingAttempted || !errors.Is(r.err, wire.ErrNotServing) {
		s.noteFailure(r)
	}
}

// noteFailure decides when the target is probed again.
func (s *search) noteFailure(r result) {
	t := r.target
	if errors.Is(r.err, wire.ErrAuthFailed) && t.refusals < forgivenRefusals {
		t.refusals++
		t.nextProbe = time.Now()
		return
	}
	// Cap the delay, so that a slow policy cannot let the session expire.
	delay := min(s.session.Config().Retry.Delay(t.failures), s.step)
	if s.resume.ID != 0 {
		delay = min(delay, s.session.lease.Timeout()/40)
	}
	next := time.Now().Add(delay)
	if !r.probe || next.Before(t.nextProbe) { // A failed probe never puts the next one off.
		t.nextProbe = next
	}
	t.err = r.err
	t.failures++
}
