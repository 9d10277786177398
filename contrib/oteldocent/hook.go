package oteldocent

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/zkdocent/docent/client"
)

// ScopeName is the instrumentation scope of the metrics and spans.
const ScopeName = "github.com/zkdocent/docent/contrib/oteldocent"

// An Option configures [NewHook].
type Option func(*config)

type config struct {
	meters  metric.MeterProvider
	tracers trace.TracerProvider
	common  []attribute.KeyValue
}

// WithMeterProvider replaces the global provider, unless it is given nil.
func WithMeterProvider(provider metric.MeterProvider) Option {
	return func(cfg *config) { cfg.meters = provider }
}

// WithTracerProvider replaces the global provider, unless it is given nil.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(cfg *config) { cfg.tracers = provider }
}

// WithAttributes adds to every metric and span, as to tell two clients apart.
func WithAttributes(attrs ...attribute.KeyValue) Option {
	return func(cfg *config) { cfg.common = append(cfg.common, attrs...) }
}

// NewHook returns a hook for [client.WithHook], which clients can share. If an
// instrument cannot be made, the error goes to [otel.Handle].
//
// The hook starts its counters at zero, so set a global meter provider before this call.
// Close the client before you shut the providers down, and they have all events.
func NewHook(opts ...Option) func(context.Context, client.Event) {
	var cfg config
	for _, opt := range opts {
		opt(&cfg)
	}
	if cfg.meters == nil {
		cfg.meters = otel.GetMeterProvider()
	}
	if cfg.tracers == nil {
		cfg.tracers = otel.GetTracerProvider()
	}
	meter := cfg.meters.Meter(ScopeName)
	r := &recorder{instruments: newInstruments(meter), tracer: cfg.tracers.Tracer(ScopeName), common: cfg.common, sources: newSources()}
	handled(meter.RegisterCallback(r.observeBacklogs, r.backlogLength, r.backlogAge))
	handled(meter.RegisterCallback(r.observePlans, r.nextDue, r.lateness))
	r.zeroClient(context.Background())
	return r.record
}

type recorder struct {
	instruments
	tracer   trace.Tracer
	common   []attribute.KeyValue
	sources  *sources
	backlogs backlogs
	plans    plans
}

// lateShare says when a renewal is late: when less than the session timeout divided by this
// was left. A healthy client has twice as much, and a new hold starts with a third.
const lateShare = 5

func (r *recorder) record(ctx context.Context, e client.Event) {
	switch e.Kind {
	case client.StateChanged:
		r.stateChanges.Add(ctx, 1, r.with(stateKey.String(e.State.String())))
		if e.State == client.Connected {
			r.connected.Add(ctx, 1, r.with())
		} else if e.Previous == client.Connected {
			r.connected.Add(ctx, -1, r.with())
		}
	case client.Retrying:
		r.retries.Add(ctx, 1, r.with(reasonKey.String(retryReasons.of(e.Err))))
	case client.LeaseRenewed:
		r.leaseLeft.Record(ctx, e.Duration.Seconds(), r.with())
		if e.Duration < e.SessionTimeout/lateShare {
			r.lateRenewals.Add(ctx, 1, r.with())
		}
	case client.HoldsChanged:
		r.countHolds(ctx, e)
	case client.RefusedConfigsChanged:
		r.refusedConfigs.Add(ctx, int64(e.Change), r.withSource(r.sources.of(e)))
	case client.StaleConfigsChanged:
		r.staleConfigs.Add(ctx, int64(e.Change), r.withSource(r.sources.of(e)))
	case client.WaitEnded:
		r.recordWait(ctx, e)
	case client.HoldEnded:
		r.recordHold(ctx, e)
	case client.RunEnded:
		r.recordRun(ctx, e)
	case client.DeadLettered:
		r.deadLetters.Add(ctx, 1, r.withSource(r.sources.of(e)))
	case client.PeriodsSkipped:
		r.skips.Add(ctx, int64(e.Count), r.withSource(r.sources.of(e)))
	case client.RunPlanned:
		r.plans.note(r.sources.of(e), e)
	case client.BacklogMeasured:
		r.backlogs.note(r.sources.of(e), e)
	}
}

func (r *recorder) countHolds(ctx context.Context, e client.Event) {
	from := r.sources.of(e)
	if r.sources.start(from) {
		r.zeroRecipe(ctx, from)
	}
	labels := r.withSource(from)
	r.active.Add(ctx, int64(e.Change), labels)
	if from.recipe == client.RecipeElection || from.recipe == client.RecipeSchedule {
		r.leader.Add(ctx, int64(e.Change), labels)
	}
}

func (r *recorder) recordWait(ctx context.Context, e client.Event) {
	outcome := waitOutcomes.of(e.Err)
	r.waits.Record(ctx, e.Duration.Seconds(), r.withSource(r.sources.of(e), outcomeKey.String(outcome)))
	if outcome == outcomeHeld || outcome == outcomeEmpty || outcome == outcomeCanceled {
		e.Err = nil // the caller has asked for these
	}
	r.span(ctx, "docent.wait", e, outcomeKey.String(outcome))
}

func (r *recorder) recordHold(ctx context.Context, e client.Event) {
	from, outcome := r.sources.of(e), outcomeKey.String("released")
	if errors.Is(e.Err, client.ErrLost) {
		outcome = outcomeKey.String("lost")
		reason := reasonKey.String(lossReasons.of(e.Err))
		r.losses.Add(ctx, 1, r.withSource(from, reason))
		r.span(ctx, "docent.hold", e, outcome, reason)
	} else {
		r.span(ctx, "docent.hold", e, outcome)
	}
	r.holds.Record(ctx, e.Duration.Seconds(), r.withSource(from, outcome))
}

func (r *recorder) recordRun(ctx context.Context, e client.Event) {
	from, outcome := r.sources.of(e), outcomeKey.String(outcomeOK)
	if e.Interrupted {
		outcome, e.Err = outcomeKey.String(outcomeInterrupted), nil // a shutdown is no failure, and a loss has its own span
	} else if e.Err != nil {
		outcome = outcomeKey.String(outcomeFailed)
	}
	r.runCount.Add(ctx, 1, r.withSource(from, outcome))
	r.runs.Record(ctx, e.Duration.Seconds(), r.withSource(from, outcome))
	attrs := []attribute.KeyValue{outcome, attemptKey.Int(e.Attempt)}
	if !e.Due.IsZero() {
		r.runDelays.Record(ctx, max(e.Time.Add(-e.Duration).Sub(e.Due), 0).Seconds(), r.withSource(from))
		attrs = append(attrs, dueKey.String(e.Due.Format(time.RFC3339Nano)))
	}
	r.span(ctx, "docent.run", e, attrs...)
}

func (r *recorder) with(attrs ...attribute.KeyValue) metric.MeasurementOption {
	return metric.WithAttributes(slices.Concat(r.common, attrs)...)
}

func (r *recorder) withSource(from source, attrs ...attribute.KeyValue) metric.MeasurementOption {
	return metric.WithAttributes(slices.Concat(r.common, from.attributes(), attrs)...)
}

// span records a span after the fact, as a child of the one in the caller's context.
func (r *recorder) span(ctx context.Context, name string, e client.Event, attrs ...attribute.KeyValue) {
	_, span := r.tracer.Start(ctx, name,
		trace.WithTimestamp(e.Time.Add(-e.Duration)),
		trace.WithAttributes(r.common...),
		trace.WithAttributes(source{e.Recipe, e.Name}.attributes()...),
		trace.WithAttributes(pathKey.String(exportable(e.Path))),
		trace.WithAttributes(attrs...))
	if e.Err != nil {
		span.SetStatus(codes.Error, exportable(e.Err.Error()))
	}
	span.End(trace.WithTimestamp(e.Time))
}

// exportable keeps one invalid path from failing a whole batch of OTLP.
func exportable(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
