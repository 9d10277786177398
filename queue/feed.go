package queue

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/subscription"
	"github.com/zkdocent/docent/internal/errs"
)

const (
	// namesPerEvent is how many names a listing has in the bytes of one event.
	namesPerEvent = 3
	// subscriptionCost is the rest of what a new subscription costs, in events.
	subscriptionCost = 200
)

// A feed tells a backlog which items there are, and what has become of this Queue's deliveries.
//
// In a queue without priorities or delays a new item comes last, so a listing serves until it is used
// up, and busy consumers are sent no events. A feed has a subscription only when new items matter: while
// a take waits for one, or if they keep coming and can overtake the others.
type feed struct {
	store
	backlog      backlog
	subscription *subscription.Subscription // nil unless it has one; the backlog then knows all the claims
	idlers       map[string]bool            // the names of the waiting consumers' nodes, while it has a subscription
	delivered    map[*entry]*Item
}

func newFeed(s store) feed {
	return feed{store: s, backlog: backlog{layout: s.layout}, delivered: make(map[*entry]*Item)}
}

// update brings in every item that the server had when it was called.
func (f *feed) update(ctx context.Context) error {
	b := &f.backlog
	if b.generation == 0 && f.subscription == nil {
		return f.relist(ctx)
	}
	_, stat, err := f.client.Exists(ctx, f.dir)
	if err != nil {
		return err
	}
	f.takeEvents() // The reply has come behind the events of all that it shows.
	switch {
	case f.subscription != nil, f.hasAll(stat):
		return nil
	case b.ranked:
		return f.subscribe(ctx)
	default:
		return f.relist(ctx)
	}
}

// hasAll reports whether a listing would show no new item, going by the queue's stat.
func (f *feed) hasAll(queue client.Stat) bool {
	return queue.Czxid == f.backlog.generation && creations(queue) == f.backlog.creations
}

// subscribe starts a subscription, and then brings the items and claims up to date.
func (f *feed) subscribe(ctx context.Context) (err error) {
	f.subscription, err = subscription.Start(ctx, f.client, f.dir, f.claims, f.allowance())
	if err == nil {
		err = f.readAfterSubscribing(ctx)
	}
	if err != nil {
		f.unsubscribe()
		return err
	}
	f.renewAllowance()
	return nil
}

func (f *feed) readAfterSubscribing(ctx context.Context) error {
	if !f.subscription.HasEvents() { // Only a listing sets the watch.
		return f.relist(ctx)
	}
	_, stat, err := f.client.Exists(ctx, f.dir)
	if err != nil {
		return err
	}
	if !f.hasAll(stat) {
		return f.relist(ctx)
	}
	return f.listClaims(ctx)
}

// allowance returns how many events cost as much as subscribing again would.
func (f *feed) allowance() int {
	return subscriptionCost + len(f.idlers) + len(f.backlog.entries)/namesPerEvent
}

// renewAllowance restarts the count of events, since the subscription is still useful.
func (f *feed) renewAllowance() { f.subscription.Allow(f.allowance()) }

func (f *feed) unsubscribe() {
	if f.subscription != nil {
		f.subscription.Stop()
		f.subscription = nil
		f.backlog.forgetClaims()
	}
}

// reset is for a queue that has been replaced by another of the same name.
func (f *feed) reset() {
	f.unsubscribe()
	f.backlog.replace(listing{})
}

func (f *feed) relist(ctx context.Context) error {
	names, stat, err := f.children(ctx, f.dir)
	if err != nil {
		return err
	}
	found, err := f.parse(names, stat)
	if err != nil {
		return err
	}
	f.backlog.replace(found)
	if f.subscription == nil {
		return nil
	}
	err = f.listClaims(ctx)
	if err != nil {
		return err
	}
	f.backlog.setRestUnclaimed()
	return nil
}

// listClaims needs a subscription, which keeps what it finds up to date.
func (f *feed) listClaims(ctx context.Context) error {
	names, stat, err := f.children(ctx, f.claims)
	if err != nil {
		return err
	}
	b := &f.backlog
	b.forgetClaims()
	f.idlers = make(map[string]bool)
	listed := make(map[string]bool, len(names))
	for _, name := range names {
		listed[name] = true
		f.noteClaim(name, true)
	}
	for e := range f.delivered {
		if !listed[e.name] {
			b.set(e, unclaimed)
		}
	}
	if stat.Czxid == 0 && f.framed { // An idler would make it a container, and Curator needs it to stay.
		return calls.Ensure(ctx, f.client, f.claims, nil)
	}
	return nil
}

// children returns nothing for a missing directory.
func (f *feed) children(ctx context.Context, dir string) ([]string, client.Stat, error) {
	if f.subscription != nil && !f.subscription.HasEvents() {
		names, stat, watch, err := calls.WatchChildren(ctx, f.client, dir)
		f.subscription.EndWith(watch)
		return names, stat, err
	}
	names, stat, err := f.client.Children(ctx, dir)
	return names, stat, errs.Ignore(err, client.ErrNoNode)
}

// takeEvents takes in the events so far, and lets go of a subscription that has ended.
func (f *feed) takeEvents() {
	if f.subscription == nil {
		return
	}
	changes, goesOn := f.subscription.Take()
	if !goesOn { // Its last changes may be older than the listing, with the events that undid them lost.
		f.unsubscribe()
		return
	}
	nodes := slices.Sorted(maps.Keys(changes))
	known := f.backlog.creations
	for _, node := range nodes { // The items go first, since a claim may be that of a new one.
		if path.Dir(node) == f.dir && !f.noteChild(node, changes[node]) {
			goesOn = false
		}
	}
	for _, node := range nodes {
		if path.Dir(node) == f.claims {
			f.noteClaim(path.Base(node), changes[node])
		}
	}
	if !goesOn {
		f.unsubscribe()
	} else if f.backlog.creations > known && f.backlog.ranked && !f.backlog.lane.crowded() {
		f.renewAllowance()
	}
}

// noteChild reports false for a new node that may be another protocol's, which only a listing tells.
func (f *feed) noteChild(node string, exists bool) (understood bool) {
	b := &f.backlog
	e := f.entryOf(path.Base(node))
	switch {
	case node == f.workDir():
		b.setWorkDir(exists)
	case e == nil:
		return !exists
	case exists:
		b.add(e)
	case b.find(e) != nil:
		b.set(b.find(e), gone)
	}
	return true
}

// noteClaim takes in a child of the claims' directory.
func (f *feed) noteClaim(name string, exists bool) {
	if strings.HasPrefix(name, idlePrefix) {
		f.idlers[name] = true
		if !exists {
			delete(f.idlers, name)
		}
		return
	}
	e := f.entryOf(name)
	if e != nil {
		e = f.backlog.find(e)
	}
	if e != nil {
		f.noteClaimOf(e, exists)
	}
}

func (f *feed) noteClaimOf(e *entry, exists bool) {
	if !exists {
		f.backlog.set(e, unclaimed)
	} else if e.state != held {
		f.backlog.set(e, claimed)
	}
}

// noteDelivery keeps the item's entry from being chosen until the delivery has ended.
func (f *feed) noteDelivery(it *Item) {
	f.backlog.set(it.entry, held)
	f.delivered[it.entry] = it
}

// wentToAnother reports whether another consumer is known to have claimed or removed an entry. One of
// this consumer's own looks free between the two events of its acknowledgement, and then goes.
func (f *feed) wentToAnother(e *entry) bool { return f.delivered[e] == nil && f.backlog.isTaken(e) }

// reviewDeliveries takes note of those that have ended.
func (f *feed) reviewDeliveries() {
	for e, it := range f.delivered {
		if it.Context().Err() == nil {
			continue
		}
		delete(f.delivered, e)
		if it.removed.Load() {
			f.backlog.set(e, gone)
		} else if e.state == held { // The claim's node may still be there.
			f.backlog.set(e, claimed)
		}
	}
}

// forgetChecks has the entries checked anew, unless events keep the backlog up to date.
func (f *feed) forgetChecks() {
	if f.subscription == nil {
		f.backlog.forgetClaims()
	}
}

// check finds out which of the entries are gone or claimed, in one round trip.
func (f *feed) check(ctx context.Context, entries []*entry) error {
	exists, err := f.probe(ctx, slices.Concat(pathsOf(entries, f.itemPath), pathsOf(entries, f.claimPath)))
	if err != nil {
		return err
	}
	for i, e := range entries {
		if !exists[i] {
			f.backlog.set(e, gone)
		}
		f.noteClaimOf(e, exists[len(entries)+i])
	}
	return nil
}

// checkSparingly is check for entries of which many are likely to be gone. It takes two round trips, and
// half the bytes for each of those.
func (f *feed) checkSparingly(ctx context.Context, entries []*entry) error {
	left, err := f.dropGone(ctx, entries)
	if err != nil {
		return err
	}
	claims, err := f.probe(ctx, pathsOf(left, f.claimPath))
	for i, exists := range claims {
		f.noteClaimOf(left[i], exists)
	}
	return err
}

// dropGone finds out which of the entries are gone, and returns the others.
func (f *feed) dropGone(ctx context.Context, entries []*entry) (left []*entry, _ error) {
	items, err := f.probe(ctx, pathsOf(entries, f.itemPath))
	for i, exists := range items {
		if exists {
			left = append(left, entries[i])
		} else {
			f.backlog.set(entries[i], gone)
		}
	}
	return left, err
}
