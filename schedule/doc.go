// Package schedule runs a job once in each period, on one of any number of replicas.
//
// The replicas elect a leader, which calls the job and records each attempt in ZooKeeper.
// While any replica is running, every period runs, in order, however late. Of the periods
// that fall due while none is, only the latest runs; see [WithCatchUp]. A replica that is cut
// off from ZooKeeper does not count as running if a newer one takes over meanwhile.
//
// A period runs at least once, and not exactly once. If a process dies after its job has
// finished but before that is recorded, the next leader runs the period again. So make the
// job safe to repeat, with [Run.Due] as its key.
//
// # Downtime
//
// A leader notes the time in ZooKeeper whenever a period falls due, even in the middle of a long
// run. For a new leader, downtime is the time between the last such note and its own call of Run.
// Two rules keep a new replica from seeing downtime where an older one was running:
//
//   - If other replicas were in line when it started, it steps aside for a second before it skips
//     anything. An older replica that lost its place during an outage then takes over, and runs
//     those periods.
//   - A replica that is stopped while it waits in line notes the time too, if a period has fallen
//     due and no leader has noted it.
//
// A period that has been started is never skipped. If the job was behind before the downtime, the
// periods that it had not reached are skipped too. The log has a warning whenever periods are
// skipped.
//
// # Clocks
//
// The leader's own clock says when a period is due, and a waiting leader notices within ten seconds
// that the clock has been set. If a clock is set back, or the new leader's is behind, nothing is
// repeated, and the job waits for the next period. If it is set forward, the periods in between run
// at once. Those from before the replica seems to have started count as downtime.
//
// If a clock was far ahead and has been corrected, the job waits until the time that the wrong
// clock had reached, and the log has a warning. Delete the node "record" to start afresh.
//
// # Cost
//
// A run takes three round trips: a write before the job, a write after it, and a read that watches
// the record until the next period. Replicas that wait only renew their leases. Every write
// requires the version that its writer last saw, and only the leader can begin an attempt. If a
// reply is lost, the leader reads the record to find out what happened.
//
// # Shared types
//
// [Hold] and [Contender] are aliases of types that all recipes share.
// Their methods and fields are described in package recipes, as in
// "go doc github.com/zkdocent/docent/recipes Hold". You need not import it.
package schedule
