// Package client is a retrying, session-aware ZooKeeper client.
//
// A [Client] keeps a session alive across servers, and opens a new one when it
// expires. One is enough for a process; it is safe for concurrent use.
//
//	c, err := client.Connect(ctx, "zk1:2181,zk2:2181/myapp")
//	if err != nil {
//		return err
//	}
//	defer c.Close()
//
// Most programs then only pass the client to a recipe, such as lock.New or election.New.
//
// # Reading and writing nodes
//
//   - [Client.Get], [Client.Exists] and [Client.Children] read one node, and [Client.Walk] a whole tree.
//   - [Client.Create], [Client.Set], [Client.Put] and [Client.Delete] write one, and [Client.DeleteTree]
//     removes a tree.
//   - [Client.Multi] applies several writes or none.
//   - [Client.GetW] and the other calls that end in W also return a [Watch], which fires on the next change.
//
// The sections below say what happens when things fail. You need none of them to get started.
//
// # Retries
//
// A call waits for a connection as long as its context and the retry policy
// allow. Reads are repeated freely. A write is repeated only if it surely was
// not applied. An error from a write therefore means that it was not applied,
// unless it matches [ErrOutcomeUnknown]. The calls of [Client.Patient] ignore the
// policy's limits.
//
// # Errors
//
// An error names the operation and the path, and matches the sentinels of this package with
// errors.Is. It matches context.DeadlineExceeded only if the caller's own time ran out. A server
// that timed out shows as [ErrConnectionLost].
//
// # Reconnecting
//
// When a connection drops, the client goes straight to another server. If that one fails or is
// slow, it asks all addresses at once whether they are serving, and goes to one that answers. So it
// is back within about a second of any server's return, however many addresses stay silent. A
// server logs each such probe as a short connection. Meanwhile the errors of calls say what each
// server did, and whether a quorum seems to be missing.
//
// The client tries every address of a name, and looks the name up again whenever it needs a server.
// If DNS is down or slow, it uses the last addresses that it had.
//
// If no server is in reach for a whole session timeout, the client gives the session up and opens a
// new one. Servers that restart bring old sessions back, so it also ends the old one. It does that
// once the session's holds have been released, or have had another session timeout.
//
// If connections end as soon as they are made, the client leaves up to half a second between them.
// For its first second, the next connection sends one call at a time, so that only the call at
// fault fails with [ErrServerHungUp]. Calls on [Client.Patient] never fail that way, and go on with
// pauses.
//
// Read-only servers are not used.
//
// # Load
//
// The client sends as much as the link carries in a 32nd of the session timeout, and further calls
// wait, in order. Pings, renewals of the lease and releases go ahead of them. A new
// connection does not know its link yet, and takes a few round trips to fill a fast one. A call
// whose context ends while it waits is never sent, so its error does not match [ErrOutcomeUnknown].
//
// The client expects each reply to be about as large as the last few. If many are far larger, they
// can hold up a renewal. When the client sees that they will take too long, and at the latest when
// a tenth of the session timeout is left of the lease, it drops that connection and makes a new one.
// Holds last and reads are repeated, but plain writes that were in flight fail with [ErrOutcomeUnknown].
//
// # Older servers
//
// Multi-read and persistent watches came with ZooKeeper 3.6, and each connection asks its server
// whether it has them. An older server hangs up on the question, and the client does not ask that
// address again. Without multi-read, GetMany sends a request for each node. Without persistent
// watches, which servers with WatchManagerOptimized lack too, WatchTree fails with
// [ErrUnsupported], and mirrors watch each node.
//
// # Writing a recipe
//
// A [Session] pins calls to one session, a [Node] is an ephemeral node that is
// sure to be cleaned up, and a [Watch] waits for a change. Package recipes has
// larger blocks that are built from these.
package client
