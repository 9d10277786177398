package naming

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/latest"
	"github.com/zkdocent/docent/recipes"
)

// A Snapshot is a service at one moment. It is shared, so do not change it.
type Snapshot struct {
	Instances []Instance // sorted by ID, whether or not they are available
	Problems  []error    // one for each node that is malformed or unreadable
	Stale     bool       // changes may have been missed
}

// A Service follows the instances of one name through any outage, until it or
// the client is closed. It is safe for concurrent use.
//
// An outage may have ended the instances' sessions too. So for the client's session timeout
// after one, an empty list does not replace the last instances. They stay, marked stale.
type Service struct {
	directory   directory[*entry]
	options     options
	logger      *slog.Logger
	noInstance  error
	outageGrace time.Duration // how long others may take to register again after an outage

	snapshot  latest.Value[Snapshot]
	available atomic.Pointer[offer]
	responses sync.Mutex // guards drought, and every entry's responsiveness
	drought   drought

	mu        sync.Mutex  // orders the directory's updates and the end of a grace
	newest    listed      // as the directory has it
	shown     *entries    // those of the snapshot
	graceEnds time.Time   // until then, an empty list is held back
	grace     *time.Timer // while one is held back
}

type entries = sorted[*entry]

// listed is a Snapshot that is cheap to change.
type listed struct {
	all       *entries
	available *offer
	problems  []error
	stale     bool
}

func (l listed) snapshot() Snapshot {
	snapshot := Snapshot{Instances: slices.Grow([]Instance(nil), l.all.len()), Problems: l.problems, Stale: l.stale}
	for c := range l.all.values {
		snapshot.Instances = append(snapshot.Instances, c.Instance)
	}
	return snapshot
}

// Watch follows a service, which need not exist yet, and waits until its
// instances have been read. The context bounds that wait alone.
func (r *Registry) Watch(ctx context.Context, name string, opts ...Option) (*Service, error) {
	dir, err := r.servicePath("watch in", name)
	if err != nil {
		return nil, err
	}
	o, err := r.options.forCall(watchingService, opts)
	if err != nil {
		return nil, &client.Error{Op: "watch", Path: dir, Err: err}
	}
	s := &Service{
		options: o, logger: r.client.Logger(),
		noInstance:  &client.Error{Op: "pick from", Path: dir, Err: ErrNoInstance},
		outageGrace: calls.SessionTimeout(r.client),
	}
	if s.options.picker == nil {
		return nil, &client.Error{Op: "watch", Path: dir, Err: fmt.Errorf("%w: the picker is nil", client.ErrBadArguments)}
	}
	s.newest = listed{new(entries), s.prepare(new(entries)), nil, true}
	s.show(s.newest)
	if err := s.directory.start(ctx, r.client, dir, s, s.options); err != nil {
		return nil, err
	}
	return s, nil
}

// Instances returns all instances, sorted by ID. While ZooKeeper is out of reach
// they are the last that were known.
func (s *Service) Instances() []Instance { return slices.Clone(s.Snapshot().Instances) }

// Snapshot returns the instances, with what is wrong.
func (s *Service) Snapshot() Snapshot { return s.snapshot.Get() }

// Observe returns a channel that starts with the current snapshot, and keeps
// only the newest for a slow reader. It closes when ctx ends or s is closed.
func (s *Service) Observe(ctx context.Context) <-chan Snapshot { return s.snapshot.Observe(ctx) }

// Wait waits until the service has an instance that the picker takes, and returns
// it. A picker that fails ends the wait with [ErrPicker].
//
// If the client is closed first, the error matches [client.ErrClosed].
func (s *Service) Wait(ctx context.Context) (Instance, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var last Snapshot
	for last = range s.Observe(ctx) {
		if in, err := s.Pick(); !errors.Is(err, ErrNoInstance) {
			return in, err
		}
	}
	err := fmt.Errorf("%w: %w", ErrNoInstance, cmp.Or(errs.FromContext(ctx), s.directory.whyStopped()))
	return Instance{}, errors.Join(&client.Error{Op: "wait for", Path: s.directory.path, Err: err}, cmp.Or(last.Problems...))
}

// Close stops following the service. Its last instances can still be picked.
func (s *Service) Close() error { return s.directory.close() }

func (s *Service) decode(change recipes.Change, old *entry) (*entry, error) {
	in, err := decodeInstance(change.New)
	if err != nil {
		s.logger.Warn(malformedMessage, "error", err)
		return nil, err
	}
	if change.Kind == recipes.NodeUpdated && old != nil && old.sameEndpoint(in) {
		return &entry{in, old.health}, nil
	}
	return &entry{in, new(health)}, nil
}

func (s *Service) publish(all *entries, edits []edit[*entry], problems []error, stale bool) {
	for i, e := range edits {
		edits[i].removal = e.removal || !e.child.Available()
	}
	available := s.newest.available // only publish writes it, so this needs no lock
	if len(edits) > 0 {
		available = s.prepare(available.edited(edits))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.newest.all.any((*entry).reachable) {
		s.extendGrace(s.options.emptyGrace)
	}
	if s.newest.stale && s.shown.any((*entry).reachable) { // Before the first list there is nothing to keep.
		s.extendGrace(s.outageGrace)
	}
	s.newest = listed{all, available, problems, stale}
	s.showOrHoldBack()
}

// extendGrace makes the grace last for at least d from now. It needs s.mu.
func (s *Service) extendGrace(d time.Duration) {
	if d > time.Until(s.graceEnds) {
		s.graceEnds = time.Now().Add(d)
	}
}

// showOrHoldBack shows the newest list, unless that would take the last instances away
// during an outage or a grace. It needs s.mu.
func (s *Service) showOrHoldBack() {
	s.stopGrace()
	emptied := s.shown.any((*entry).reachable) && !s.newest.all.any((*entry).reachable)
	left := time.Until(s.graceEnds)
	if !emptied || left <= 0 && !s.newest.stale {
		s.show(s.newest)
		return
	}
	s.show(listed{s.shown, s.available.Load(), s.newest.problems, true})
	if s.newest.stale { // The end of the outage brings another update.
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(left, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.grace == timer {
			s.showOrHoldBack()
		}
	})
	s.grace = timer
}

// show leaves it to whoever wants a Snapshot to copy all the instances, as Pick needs none.
func (s *Service) show(l listed) {
	s.shown = l.all
	s.available.Store(l.available)
	s.snapshot.SetLazily(l.snapshot)
}

// stopGrace needs s.mu.
func (s *Service) stopGrace() {
	if s.grace != nil {
		s.grace.Stop()
		s.grace = nil
	}
}

func (s *Service) finish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopGrace()
	s.snapshot.Close()
}
