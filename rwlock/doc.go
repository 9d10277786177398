// Package rwlock has a fair read-write lock that holds across machines. It uses
// the znodes of Curator's InterProcessReadWriteLock, so Go and Java processes
// can share one.
//
// Grants follow the order of arrival, so neither side starves: a writer waits
// for everyone before it, and a reader for the writers before it.
//
// Holds, their loss and reentrancy are as in package lock. A read inside a write
// re-enters it, and keeps everyone else out until both are released, so a
// downgrade lets no writer in. A write inside a read fails with [ErrUpgrade].
//
// A reader that holds the lock re-enters it even if a writer is waiting. A release wakes only the
// readers that it admits. lock.Revoke works on the lock's path too.
//
// # Write tickets
//
// A Java writer that downgrades puts a read ticket in the place of its write ticket, so whoever
// waits behind it must list the line again. Docent never does that, and says so with "fixed-" in
// the names of its write tickets, which Curator ignores. The next writer then holds as soon as such
// a ticket is deleted.
//
// A ticket of a mutex, a semaphore, an election or kazoo under the path gives [ErrIncompatible].
//
// # Shared types
//
// [Hold], [Contender] and [LostError] are aliases of types that all recipes share.
// Their methods and fields are described in package recipes, as in
// "go doc github.com/zkdocent/docent/recipes Hold". You need not import it.
package rwlock
