// Package lock has fair locks that hold across machines.
//
// A [Mutex] has one holder, a [Semaphore] up to n, and a [Multi] takes several
// mutexes or none. They use Curator's znodes, so Go and Java processes can share
// them. [Revoke] asks a holder to let go.
//
// # Losing a lock
//
// A lock can be lost at any time, because a network can fail at any time. The
// hold's context then ends before anyone else can be granted the lock, so do
// the work under that context. A process that is paused cannot be told: for
// that, check [recipes.Hold.Err] before each step and fence writes with [recipes.Hold.Token] or
// [recipes.Hold.Guard].
//
// # Reentrancy
//
// Ownership travels in the context. A call whose context descends from a live
// hold of the same client and path re-enters it, with no I/O. Every other call
// is a new contender, even from the same goroutine on the same Mutex. A
// Semaphore never re-enters.
//
// The node goes when every nested hold has been released, in any order. Re-entering a lost hold
// fails with [ErrLost]. A hold that was taken inside another ends when the enclosing one is lost.
//
// # Many waiters
//
// Any number of goroutines can wait for a lock. Each has its own place in line, but beyond the
// first 32 they share what their client has read of the line. So a grant costs the same with 5,000
// waiters as with 500.
//
// # Other nodes under the path
//
// A mutex waits for children whose names end in "lock-" or "__lock__" and a number, as those of
// Curator, zk.Lock and kazoo do. Any other ephemeral sequential child makes a call fail with
// [ErrIncompatible], because neither would exclude the other. The remaining children are passed
// over. A waiter always sees an incompatible child if it came earlier, although in a long line only
// when it is near the front. It may miss one that came later, but if that is one of Docent's recipes,
// that recipe fails instead.
//
// A path that is never empty runs out of numbers after 2³¹ tickets. Calls then fail with
// [ErrSequenceExhausted] until the path has been emptied and the server has deleted it.
//
// # Shared types
//
// [Hold], [Contender] and [LostError] are aliases of types that all recipes share.
// Their methods and fields are described in package recipes, as in
// "go doc github.com/zkdocent/docent/recipes Hold". You need not import it.
package lock
