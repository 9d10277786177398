package oteldocent

import (
	"context"
	"maps"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/zkdocent/docent/client"
)

// measurementLife is how long a backlog is shown after its last measurement. A consumer that has
// stopped must not keep an alert firing.
const measurementLife = time.Minute

// backlogs has the last measurement of each queue. Queues with the same name share a time series, so
// they cannot each record into a gauge.
type backlogs struct {
	mu   sync.Mutex
	last map[instance]client.Event
}

// An instance is one queue or schedule.
type instance struct {
	source
	path string
}

func (b *backlogs) note(from source, e client.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.forgetOld()
	if b.last == nil {
		b.last = make(map[instance]client.Event)
	}
	b.last[instance{from, e.Path}] = e
}

// forgetOld needs b.mu.
func (b *backlogs) forgetOld() {
	maps.DeleteFunc(b.last, func(_ instance, e client.Event) bool { return time.Since(e.Time) > measurementLife })
}

// A backlog is the items of all queues with one name, and the age of the oldest.
type backlog struct {
	length int
	age    time.Duration
}

func (b *backlogs) bySource() map[source]backlog {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.forgetOld()
	totals := make(map[source]backlog)
	for key, e := range b.last {
		total := totals[key.source]
		totals[key.source] = backlog{total.length + e.Count, max(total.age, e.Duration)}
	}
	return totals
}

func (r *recorder) observeBacklogs(_ context.Context, observer metric.Observer) error {
	for from, total := range r.backlogs.bySource() {
		observer.ObserveInt64(r.backlogLength, int64(total.length), r.withSource(from))
		observer.ObserveFloat64(r.backlogAge, total.age.Seconds(), r.withSource(from))
	}
	return nil
}
