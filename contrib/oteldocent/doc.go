// Package oteldocent makes OpenTelemetry metrics and spans of a client's events.
//
//	c, err := client.Connect(ctx, servers, client.WithHook(oteldocent.NewHook()))
//
// The hook uses the global providers, unless you give [WithMeterProvider] or [WithTracerProvider].
// [WithAttributes] tells several clients apart. [client.Event] says what counts as one wait
// or one hold.
//
// # Metrics
//
// These are up-down counters, which Prometheus shows as gauges. They stay right when a slow
// hook makes the client drop other events.
//
//   - docent.client.connected is the number of clients that have a connection.
//   - docent.hold.active is the number of holds that have been neither released nor lost.
//   - docent.leader is the number of elections and schedules that are led. It is 0 on a
//     standby, and in a process that only observes.
//   - docent.config.refused is the number of configurations whose latest documents were refused, and
//     docent.config.stale of those that may be behind.
//
// These are gauges, which a process has while it runs a queue's Consume. That measures them every 15 s.
// Queues with the same docent.name share a series, with the sum of their lengths and the greatest age.
//
//   - docent.queue.length is the number of items, claimed and delayed ones included.
//   - docent.queue.age is how long the oldest item has been due, in seconds. A claimed item counts, so
//     the age also rises while a call hangs.
//
// These are gauges, which a process has while it leads a schedule that is not paused:
//
//   - docent.schedule.next_due is the Unix time at which the next period should start, with its jitter.
//   - docent.schedule.lateness is how many seconds ago that was, or 0. It rises while the job hangs.
//
// These are counters:
//
//   - docent.client.state_changes counts the times that a client entered each docent.state.
//   - docent.client.retries counts, by docent.reason, the times that a call waited to try
//     again. That includes the client's own calls in the background.
//   - docent.hold.losses counts lost holds by docent.reason, at the time of the loss. A lease
//     that runs out shows here, with the reason lease_lapsed.
//   - docent.lease.late_renewals counts the renewals at which less than a fifth of the session
//     timeout was left of the lease under a hold.
//   - docent.runs counts, by docent.outcome, the attempts at a scheduled job and the calls of
//     a shard's or a consumer's function.
//   - docent.schedule.skipped counts the periods that were skipped.
//   - docent.queue.dead_letters counts the items that were moved to a dead-letter queue, under the
//     name of the queue that they have left.
//
// These are histograms, in seconds:
//
//   - docent.wait.duration is the wait for a hold, a queue item or a barrier, by docent.outcome.
//   - docent.hold.duration is the time from a grant to its release or loss, by docent.outcome.
//   - docent.lease.left is what was left of the lease under a hold at each renewal. A healthy
//     client has about 0.43 of its session timeout left, or more. Values near zero are holds
//     that were nearly lost.
//   - docent.run.duration is the time that a run took, by docent.outcome.
//   - docent.run.delay is the time from when a period fell due to the start of each attempt at
//     it. More than a period means that the job has fallen behind. For a queue's item it counts
//     from the put, or from the item's due time.
//
// A run is recorded when it ends, so a job that hangs shows only in the gauges.
//
// The counters and gauges of a client start at zero in [NewHook], and those of a recipe when
// the recipe is constructed. A histogram appears only with its first value, so alert on the counters.
//
// # Attributes
//
// The metrics of waits, holds, runs and leadership have docent.recipe. They also have
// docent.name if the recipe's client came from [client.Client.Named]. A hook keeps the first
// 100 names apart. Its metrics show any further ones as "other", and it tells [otel.Handle] so.
//
// No path is a metric attribute, so a lock for each key adds no time series. These are all the
// values of the other attributes:
//
//   - docent.state: connected, suspended, expired, closed.
//   - docent.recipe: mutex, multi_lock, semaphore, read_lock, write_lock, election, queue,
//     barrier, double_barrier, shard, schedule, config, and other for a recipe of your own.
//   - docent.outcome of a wait: ok, held, empty, timeout, canceled, lost, connection_lost,
//     client_closed, other.
//   - docent.outcome of a hold: released, lost.
//   - docent.outcome of a run: ok, failed (also after a panic), interrupted (by a shutdown or
//     a lost hold).
//   - docent.reason of a loss: lease_lapsed, session_expired, node_deleted, client_closed, other.
//   - docent.reason of a retry: connection_lost, throttled, other.
//
// # Spans
//
// The spans docent.wait and docent.hold are children of the span in the context that you passed
// to the call. A lost hold has an error status. So has a wait whose outcome is not ok, held,
// empty or canceled.
//
// The span docent.run is one call of a schedule's, a shard's or a consumer's function. It has
// docent.attempt, the docent.due of a period or an item, and an error status if it failed.
//
// Every span has the attributes of its metrics, and docent.path. Spans never replace a name or
// the recipe of your own with "other".
//
// A span is recorded when its wait, hold or run ends, with the true start time. Spans that you
// start under a hold are therefore siblings of docent.hold, not its children.
package oteldocent
