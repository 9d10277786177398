package naming

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
)

// A Registration keeps an instance listed, through new sessions and when others
// delete it, until it or the client is closed. It is safe for concurrent use.
type Registration struct {
	announcement
	path     string
	spring   bool
	updating *semaphore.Weighted // admits one update at a time
	instance atomic.Pointer[Instance]
}

// Register lists an instance, and waits until others can see it. The context
// bounds that wait alone; after an error nothing stays registered.
//
// If the ID is still held by a process that has crashed, Register waits for that
// session to expire. If its holder stays, Register fails with [ErrTaken].
//
// That takes two session timeouts, because Docent never removes another process's registration.
//
// The name and the ID must each be one path segment. The address must be a host name or an IP
// address other than 0.0.0.0 or ::, and there must be a port or a TLS port. A Path must start with
// a slash, and have no doubled one. Anything else fails with [ErrInvalid].
func (r *Registry) Register(ctx context.Context, in Instance, opts ...Option) (*Registration, error) {
	o, err := r.options.forCall(registering, opts)
	if err != nil {
		return nil, &client.Error{Op: "register in", Path: r.base, Err: err}
	}
	dir, err := r.servicePath("register in", in.Name)
	if err != nil {
		return nil, err
	}
	in = in.orElse(Instance{ID: uuid.NewString(), Registered: time.UnixMilli(time.Now().UnixMilli())})
	path, pathErr := childPath(dir, "ID", in.ID)
	data, err := encodeInstance(in, o.spring)
	if err = cmp.Or(pathErr, err); err != nil {
		return nil, &client.Error{Op: "register in", Path: dir, Err: err}
	}
	reg := &Registration{path: path, spring: o.spring, updating: semaphore.NewWeighted(1)}
	reg.instance.Store(&in)
	if reg.announcement, err = announce(ctx, r.client, path, data, o); err != nil {
		return nil, err
	}
	return reg, nil
}

// orElse returns a deep copy of in, with the identity of other where it has none.
func (in Instance) orElse(other Instance) Instance {
	in.Name, in.ID = cmp.Or(in.Name, other.Name), cmp.Or(in.ID, other.ID)
	in.Registered = cmp.Or(in.Registered, other.Registered)
	in.Metadata, in.Payload = maps.Clone(in.Metadata), bytes.Clone(in.Payload)
	return in
}

// Instance returns a copy of what is registered, with its ID.
func (reg *Registration) Instance() Instance { return reg.instance.Load().orElse(Instance{}) }

// Update replaces the instance, and waits until others can see that. Its name
// and ID cannot change, and may be left empty. After an error that matches
// [client.ErrOutcomeUnknown], the update is made as soon as it can be.
func (reg *Registration) Update(ctx context.Context, in Instance) error {
	return reg.update(ctx, func(current Instance) Instance { return in.orElse(current) })
}

// Drain is an Update that sets Disabled, so that callers stop picking the
// instance. Finish the requests under way, and then call Close.
func (reg *Registration) Drain(ctx context.Context) error {
	return reg.update(ctx, func(current Instance) Instance {
		current.Disabled = true
		return current
	})
}

func (reg *Registration) update(ctx context.Context, change func(Instance) Instance) error {
	if reg.updating.Acquire(ctx, 1) != nil {
		return &client.Error{Op: "update", Path: reg.path, Err: errs.FromContext(ctx)}
	}
	defer reg.updating.Release(1)
	current := reg.Instance()
	next := change(current)
	data, err := encodeInstance(next, reg.spring)
	if next.Name != current.Name || next.ID != current.ID {
		err = fmt.Errorf("%w: update: the name and the ID cannot change", ErrInvalid)
	}
	if err != nil {
		return &client.Error{Op: "update", Path: reg.path, Err: err}
	}
	if err = reg.presence.Set(ctx, data); err == nil || errors.Is(err, client.ErrOutcomeUnknown) {
		reg.instance.Store(&next)
	}
	return err
}
