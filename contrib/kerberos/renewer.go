package kerberos

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/sasl"
)

// pace is the least time between rounds, by how many in a row have failed or been asked for.
var pace = retry.Exponential(250*time.Millisecond, retry.WithMaxDelay(15*time.Second))

// A renewer keeps one client's tickets. Its goroutine alone reads files and talks to the
// KDC, in rounds that fetch a ticket for every service. A login takes what is at hand.
type renewer struct {
	mechanism mechanism
	services  []string
	logger    *slog.Logger

	stop    context.CancelFunc
	stopped chan struct{}
	ready   chan struct{} // closed after the first round
	wanted  chan struct{} // asks for a round before it is due

	mu       sync.Mutex
	outcomes map[string]outcome // by service
}

// An outcome is the newest ticket for a service, and the error of the last round, if any.
type outcome struct {
	login   sasl.Login // holds the ticket and its key, where fmt cannot print them
	expires time.Time
	err     error
}

func startRenewer(m mechanism, hosts []string, logger *slog.Logger) *renewer {
	ctx, stop := context.WithCancel(context.Background())
	r := &renewer{
		mechanism: m, logger: logger, stop: stop, outcomes: make(map[string]outcome),
		stopped: make(chan struct{}), ready: make(chan struct{}), wanted: make(chan struct{}, 1),
	}
	for _, host := range hosts {
		if service := m.serviceAt(host); !slices.Contains(r.services, service) {
			r.services = append(r.services, service)
		}
	}
	go r.run(ctx)
	return r
}

// Prepare waits for the first round alone. So a client that is connected has asked for the
// ticket of every server, and never waits for the KDC again.
func (r *renewer) Prepare(ctx context.Context, host string) (sasl.Login, error) {
	service := r.mechanism.serviceAt(host)
	select {
	case <-r.ready:
	case <-ctx.Done():
		return sasl.Login{}, fmt.Errorf("no Kerberos ticket for %s yet: the KDC has not answered", service)
	}
	r.mu.Lock()
	o := r.outcomes[service]
	r.mu.Unlock()
	if time.Now().Before(o.expires) {
		return o.login, nil
	}
	r.want() // a machine that has slept wakes with its timers behind the clock
	if o.err != nil {
		return sasl.Login{}, o.err
	}
	return sasl.Login{}, fmt.Errorf("the Kerberos ticket for %s has expired, and the KDC has not sent a new one yet", service)
}

func (r *renewer) Close() error {
	r.stop()
	<-r.stopped
	return nil
}

func (r *renewer) want() {
	select {
	case r.wanted <- struct{}{}:
	default:
	}
}

func (r *renewer) run(ctx context.Context) {
	defer close(r.stopped)
	due, ok := r.round(ctx)
	close(r.ready)
	for hurried := 0; ; hurried++ {
		select {
		case <-time.After(pace.Delay(hurried)):
		case <-ctx.Done():
			return
		}
		if ok {
			select {
			case <-time.After(time.Until(due)):
				hurried = -1
			case <-r.wanted:
			case <-ctx.Done():
				return
			}
		}
		due, ok = r.round(ctx)
	}
}

// round fetches every ticket. If all have come, it says when the first is halfway through its life.
func (r *renewer) round(ctx context.Context) (due time.Time, ok bool) {
	fetched := r.fetch(ctx)
	if ctx.Err() != nil {
		return due, false
	}
	ok = true
	for i, service := range r.services {
		r.record(service, fetched[i])
		ok = ok && fetched[i].err == nil
	}
	first := slices.MinFunc(fetched, func(a, b outcome) int { return a.expires.Compare(b.expires) })
	return time.Now().Add(time.Until(first.expires) / 2), ok
}

// fetch returns an outcome for each of r.services.
func (r *renewer) fetch(ctx context.Context) []outcome {
	var tgt ticket
	conf, err := loadConfig(r.mechanism.config)
	if err == nil {
		tgt, err = r.mechanism.source.grantingTicket(ctx, conf)
	}
	fetched := make([]outcome, len(r.services))
	var requests sync.WaitGroup
	for i, service := range r.services {
		fetched[i].err = err
		if err == nil {
			requests.Go(func() {
				t, err := serviceTicket(ctx, conf, tgt, service)
				fetched[i] = outcome{t.login(r.want), t.expires, err}
			})
		}
	}
	requests.Wait()
	return fetched
}

// record keeps the old ticket if no new one has come. It warns once when renewals begin to
// fail, since the client goes on working until it next has to connect.
func (r *renewer) record(service string, next outcome) {
	r.mu.Lock()
	last := r.outcomes[service]
	if next.err != nil {
		next = outcome{last.login, last.expires, fmt.Errorf("no Kerberos ticket for %s: %w", service, next.err)}
	}
	r.outcomes[service] = next
	r.mu.Unlock()
	if next.err != nil && last.err == nil {
		r.logger.Warn("cannot get a Kerberos ticket for ZooKeeper", "left", max(time.Until(last.expires), 0).Round(time.Second), "error", next.err)
	}
}
