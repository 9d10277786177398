// Package session keeps a client connected to an ensemble. It chooses servers,
// resumes or replaces the session, repeats calls, and works out how long the
// session is sure to live.
//
// One goroutine, the [Supervisor], opens and closes every connection and session. It
// publishes what there is as an immutable [Link], which a [Caller] reads without a
// lock. Each [Session] has a [Lease], and an [Owner] that keeps its ephemeral nodes.
//
// Each type has its own mutex, and none calls out while it holds that. So an Owner
// may call into this package under a lock of its own.
package session
