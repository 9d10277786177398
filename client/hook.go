package client

import (
	"context"
	"time"
)

// An EventKind says what an [Event] tells of, and which of its fields are set.
type EventKind int

// The kinds of [Event]. Later versions may add more.
const (
	// StateChanged has State and Previous.
	StateChanged EventKind = iota + 1
	// Retrying means that a call has failed with Err, and waits Duration at most
	// before it tries again.
	Retrying
	// LeaseRenewed comes while the session has a hold. Duration is what was left
	// of the lease: at zero its holds would have been lost. A healthy client renews
	// with about 0.43 of SessionTimeout left, or more.
	LeaseRenewed
	// WaitEnded has Recipe, Path and Duration, and Err if the wait failed.
	WaitEnded
	// HoldEnded has Recipe, Path and Duration. Err matches [ErrLost] and the
	// reason if the hold was lost, and is otherwise what its release returned.
	HoldEnded
	// RunEnded tells of one call of a schedule's, a shard's or a consumer's function. It has Recipe, Path,
	// Duration, Due, Attempt and Interrupted, and Err if the function failed or panicked.
	RunEnded
	// HoldsChanged has Recipe, and in Change the number of holds that were granted, less
	// those that were released or lost. The sum of the changes is the number of holds.
	//
	// It also comes, with no change, when a recipe that grants holds is constructed. So a
	// hook can start that recipe's metrics at zero.
	HoldsChanged
	// DeadLettered means that a consumer has moved an item to its dead-letter queue. It has Recipe,
	// the Path of the queue that the item has left, and its last Attempt.
	DeadLettered
	// BacklogMeasured comes every 15 s while a queue's Consume runs. It has Recipe, Path, and the Count of items.
	// Duration is how long the oldest item has been due, whether it is claimed or not.
	BacklogMeasured
	// PeriodsSkipped comes from a schedule's leader. It has Recipe, Path and Count, and the Due of the
	// latest of those periods.
	PeriodsSkipped
	// RunPlanned has Recipe and Path, and in Due the time at which a schedule's next period should start.
	// That is zero when the schedule is paused, or this process no longer leads it.
	RunPlanned
	// RefusedConfigsChanged has Recipe, and in Change how many more configurations have a Status with an
	// error. The sum of the changes is their number. It also comes, with no change, when one is watched.
	RefusedConfigsChanged
	// StaleConfigsChanged is the same for the configurations whose Status is stale.
	StaleConfigsChanged
)

// A Recipe names a kind of recipe in an [Event].
type Recipe string

// Docent's own recipes. One of yours can have any other name.
const (
	RecipeMutex         Recipe = "mutex"
	RecipeMultiLock     Recipe = "multi_lock"
	RecipeSemaphore     Recipe = "semaphore"
	RecipeReadLock      Recipe = "read_lock"
	RecipeWriteLock     Recipe = "write_lock"
	RecipeElection      Recipe = "election"
	RecipeQueue         Recipe = "queue"
	RecipeBarrier       Recipe = "barrier"
	RecipeDoubleBarrier Recipe = "double_barrier"
	RecipeShard         Recipe = "shard"
	RecipeSchedule      Recipe = "schedule"
	RecipeConfig        Recipe = "config"
)

// An Event is something that has happened to a client or one of its recipes.
//
// A semaphore or a multi-lock is one wait and one hold. A batch from a queue is one wait,
// and a hold for each item. A double barrier's Enter and Leave are a wait each. A re-entry
// is neither a wait nor a hold.
//
// A recipe of your own is reported if its Rule or Contest has a [Recipe].
type Event struct {
	Kind            EventKind
	Time            time.Time // when it happened, which is before the hook hears of it
	Duration        time.Duration
	Recipe          Recipe
	Name            string // from [Client.Named]; it goes with Recipe
	Path            string // a multi-lock's paths are joined by ", "
	State, Previous State
	Err             error

	Count          int           // of items or periods
	Change         int           // in the number of holds or configurations
	SessionTimeout time.Duration // the one that the lease rests on

	Due         time.Time // when the run should have started, or the item was put or fell due; zero for a shard or a triggered run
	Attempt     int       // counts from 1 for each Due, or each hold of a shard
	Interrupted bool      // the run's context had ended, so Err is no verdict on the job
}

// WithHook calls hook for each [Event], to make metrics and traces of. It can be
// given several times. The context has the values of the call that the event
// belongs to, if there is one, and never ends.
//
// Hooks get one event at a time, in order, on a goroutine of their own, so a
// slow one delays no call, renewal or loss. [Client.Close] waits for them to catch up,
// so a hook must not call it. A panic in a hook is logged, and the hook gets the next
// event as usual. Without a hook, reporting allocates nothing.
//
// If the hooks fall 16,384 events behind, further ones are dropped, with a warning in the
// log. The kinds whose names end in "Changed" are never dropped, so a gauge that is made of them
// is right once the hooks have caught up. While an event with a Change waits for the hooks, later
// ones with the same Kind, Recipe and Name are added to it.
func WithHook(hook func(context.Context, Event)) Option {
	return func(cfg *config) {
		if hook != nil {
			cfg.hooks = append(cfg.hooks, hook)
		}
	}
}
