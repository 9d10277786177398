package oteldocent

import (
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
)

type instruments struct {
	refusedConfigs, staleConfigs  metric.Int64UpDownCounter
	connected, active, leader     metric.Int64UpDownCounter
	stateChanges, retries, losses metric.Int64Counter
	lateRenewals, runCount        metric.Int64Counter
	waits, holds, leaseLeft       metric.Float64Histogram
	runs, runDelays               metric.Float64Histogram
	deadLetters, skips            metric.Int64Counter
	backlogLength, nextDue        metric.Int64ObservableGauge
	backlogAge, lateness          metric.Float64ObservableGauge
}

// The SDK's default buckets are made for milliseconds.
var (
	durationBuckets = []float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600}
	leaseBuckets    = []float64{0.25, 0.5, 1, 2, 3, 5, 7.5, 10, 12.5, 15, 20, 30, 60}
)

func newInstruments(meter metric.Meter) instruments {
	counter := func(name, unit, description string) metric.Int64Counter {
		return handled(meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(description)))
	}
	gauge := func(name, unit, description string) metric.Int64UpDownCounter {
		return handled(meter.Int64UpDownCounter(name, metric.WithUnit(unit), metric.WithDescription(description)))
	}
	seconds := func(name string, buckets []float64, description string) metric.Float64Histogram {
		return handled(meter.Float64Histogram(name,
			metric.WithUnit("s"), metric.WithDescription(description), metric.WithExplicitBucketBoundaries(buckets...)))
	}
	return instruments{
		connected:    gauge("docent.client.connected", "{client}", "Clients that have a connection to ZooKeeper."),
		active:       gauge("docent.hold.active", "{hold}", "Holds that have been granted, and neither released nor lost."),
		leader:       gauge("docent.leader", "{term}", "Elections and schedules that this process leads."),
		lateRenewals: counter("docent.lease.late_renewals", "{renewal}", "Renewals with less than a fifth of the session timeout left."),
		runCount:     counter("docent.runs", "{run}", "Calls of a schedule's, a shard's or a consumer's function that have ended."),
		stateChanges: counter("docent.client.state_changes", "{change}", "Times that a client has entered a state."),
		retries:      counter("docent.client.retries", "{retry}", "Times that a call has waited to try again."),
		losses:       counter("docent.hold.losses", "{hold}", "Holds that ended before they were released."),
		waits:        seconds("docent.wait.duration", durationBuckets, "Time spent waiting for a hold, a queue item or a barrier."),
		holds:        seconds("docent.hold.duration", durationBuckets, "Time from a grant to its release or loss."),
		leaseLeft:    seconds("docent.lease.left", leaseBuckets, "What was left of the lease under a hold when it was renewed."),
		runs:         seconds("docent.run.duration", durationBuckets, "Time that a call of a schedule's, a shard's or a consumer's function took."),
		runDelays:    seconds("docent.run.delay", durationBuckets, "Time from when a period or an item fell due to the start of an attempt."),

		deadLetters: counter("docent.queue.dead_letters", "{item}", "Items that were moved to a dead-letter queue."),
		backlogLength: handled(meter.Int64ObservableGauge("docent.queue.length",
			metric.WithUnit("{item}"), metric.WithDescription("Items in the queues that this process consumes."))),
		backlogAge: handled(meter.Float64ObservableGauge("docent.queue.age",
			metric.WithUnit("s"), metric.WithDescription("How long the oldest item in those queues has been due."))),

		skips: counter("docent.schedule.skipped", "{period}", "Periods that a schedule has skipped."),
		nextDue: handled(meter.Int64ObservableGauge("docent.schedule.next_due",
			metric.WithUnit("s"), metric.WithDescription("The Unix time at which a schedule's next period should start."))),
		lateness: handled(meter.Float64ObservableGauge("docent.schedule.lateness",
			metric.WithUnit("s"), metric.WithDescription("How long ago that period should have started."))),

		refusedConfigs: gauge("docent.config.refused", "{config}", "Configurations whose documents in ZooKeeper are not in use."),
		staleConfigs:   gauge("docent.config.stale", "{config}", "Configurations whose values may be behind."),
	}
}

// handled relies on a meter's returning a usable instrument beside an error.
func handled[T any](instrument T, err error) T {
	if err != nil {
		otel.Handle(err)
	}
	return instrument
}
