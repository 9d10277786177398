package oteldocent

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/zkdocent/docent/client"
)

// plans has the next start of each schedule that this process leads.
type plans struct {
	mu     sync.Mutex
	starts map[instance]time.Time
}

func (p *plans) note(from source, e client.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.starts == nil {
		p.starts = make(map[instance]time.Time)
	}
	p.starts[instance{from, e.Path}] = e.Due
	if e.Due.IsZero() {
		delete(p.starts, instance{from, e.Path})
	}
}

// bySource returns the earliest start among the schedules with each name.
func (p *plans) bySource() map[source]time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	earliest := make(map[source]time.Time)
	for key, start := range p.starts {
		if known, ok := earliest[key.source]; !ok || start.Before(known) {
			earliest[key.source] = start
		}
	}
	return earliest
}

func (r *recorder) observePlans(_ context.Context, observer metric.Observer) error {
	for from, start := range r.plans.bySource() {
		observer.ObserveInt64(r.nextDue, start.Unix(), r.withSource(from))
		observer.ObserveFloat64(r.lateness, max(time.Since(start), 0).Seconds(), r.withSource(from))
	}
	return nil
}
