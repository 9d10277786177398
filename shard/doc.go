// Package shard shares out a fixed number of shards, such as the partitions of a
// topic or a table, among the workers that are running.
//
// Each process calls [Worker.Run], which calls a function for every shard that the
// process owns. A shard has one owner at most. The workers' shares differ by one at
// most, and a join or a departure moves as few shards as it can.
//
// A shard can be lost at any time, because a network can fail at any time. Its
// function's context then ends before anyone else can own it. A process that is
// paused cannot be told: for that, fence writes with [Shard.Token] or [Shard.Guard].
//
// Any process can find a key's shard with [Index], and see who owns it with [Read]
// or [Observe]. [Drain] moves a worker's shards away. [Shard.Save] and [Shard.Load]
// pass a shard's progress from one owner to the next.
//
// # When owners can overlap
//
// A shard normally passes on only after its function has returned. In three cases the function's
// context ends and its guard fails, but a function that is slow to stop can run beside the next
// owner's. That is always in another call of Run.
//
//   - If the owner's session expires, the function has a twentieth of the session timeout, or more.
//   - If the owner was cut off until its lease ran out, but its session survived, the function has
//     one session timeout. Then the client gives the shard up, so that a stuck function cannot
//     block it for ever.
//   - If someone deletes the shard's node, the next owner may start at once. That can be up to a
//     second before the context ends.
//
// # How shards are assigned
//
// One worker is elected as the assigner, and writes down which shards each worker should own. A
// worker watches only its own assignment, and takes a lock for each shard in it. That lock alone
// decides who owns a shard, so a wrong assignment cannot give it two owners. The assigner's
// transactions commit only while it is still the assigner, and raise the version of "assignments".
//
// Shards move 200 ms after a worker has come or gone, so that workers which start together share
// one plan. Workers beyond the number of shards stand by, and have no assignment. If the assigner
// crashes, running shards are not disturbed, but nothing moves until its session has expired.
//
// A worker that takes more than 100 ms to stop adds "stopping":true to its node, and then counts as
// absent. An absent worker's assignment has "absent_since", an RFC 3339 time, so that a new
// assigner does not restart the grace period. If the two assigners' clocks differ, the period ends
// that much earlier or later, but by no more than its own length.
//
// In a node's name, an ID is escaped as by url.PathEscape, and the IDs "." and ".." have %2E for
// each dot. If someone overwrites "workers", a worker's node or an assignment, the running workers
// put it right. When all workers have stopped, the persistent nodes stay, and the next assigner
// removes the assignments that are no longer needed.
//
// If you use ACLs, give all workers the same rights to each other's nodes. A worker whose node the
// others may not read gets no shards from them, and later workers can fail with [client.ErrNoAuth].
//
// # Telemetry
//
// Hooks get a wait and a hold each time that a worker takes a shard, with the path
// "<path>/shards/<index>". They also get a run for each call of the function. A function that is
// called again after a failure stays within one hold.
package shard
