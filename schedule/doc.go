// Package schedule runs a job once in each period, on one of any number of replicas.
//
// The replicas elect a leader, which calls the job and records each attempt in ZooKeeper.
// Of the periods that are waiting, for whatever reason, the latest runs and the rest are skipped; see
// [WithCatchUp].
//
// A period runs at least once, and not exactly once. If a process dies after its job has
// finished but before that is recorded, the next leader runs the period again. So make the
// job safe to repeat, with [Run.Due] as its key.
//
// # Steering
//
// Any process can call [Trigger], [Pause], [Resume], [Skip] and [Break]. What they ask for is stored, so
// it survives restarts and changes of leader. Each is applied exactly once: an error means that it was not
// applied, unless it matches client.ErrOutcomeUnknown. It matches client.ErrNoNode if no replica has ever led.
//
// # Clocks
//
// The leader's own clock says when a period is due, and a waiting leader notices within ten seconds
// that the clock has been set. If a clock is set back, or the new leader's is behind, nothing is
// repeated, and the job waits for the next period. If it is set forward, the periods in between are
// waiting like any others.
//
// A clock that was more than ten minutes ahead does not hold the job up. A leader sees that from the
// server's own time of the last write, logs it, and goes on from that time.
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
