package configwatch

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/share"
)

// A PublishOption configures [Publish].
type PublishOption func(*publication)

type publication struct {
	version    *int32
	createOnly bool
	check      func([]byte) error
}

// WithVersion publishes only over that version of the document. Otherwise the
// error matches [ErrBadVersion], or [ErrMissing] if there is no document.
func WithVersion(version int32) PublishOption {
	return func(p *publication) { p.version = &version }
}

// WithCreateOnly fails with [ErrExists] if there is a document already.
func WithCreateOnly() PublishOption {
	return func(p *publication) { p.createOnly = true }
}

// WithCheck publishes only a document that passes [Check]. To publish a list, leave it out.
func WithCheck(format Format) PublishOption {
	return func(p *publication) { p.check = func(data []byte) error { return Check(format, data) } }
}

// Publish creates or replaces the document at path in one write, so no reader
// sees it empty or in part. It creates missing parents, and refuses an empty
// document. If a recipe has created the node as a parent, Publish keeps the server
// from removing it.
//
// It takes one round trip if the client was the last to replace the document, and otherwise two.
//
// An error means that nothing was published, unless it matches [client.ErrOutcomeUnknown].
// After a lost reply, a Publish with no condition succeeds if it reads its own bytes back.
func Publish(ctx context.Context, c *client.Client, path string, data []byte, opts ...PublishOption) error {
	var p publication
	for _, opt := range opts {
		opt(&p)
	}
	if err := p.validate(data); err != nil {
		return &client.Error{Op: "publish", Path: path, Err: err}
	}
	err := p.write(ctx, c, path, data)
	// Equal bytes do not show whose write it was, which a condition is there to tell.
	if errors.Is(err, client.ErrOutcomeUnknown) && p.version == nil && !p.createOnly {
		if stored, readErr := Read(ctx, c, path); readErr == nil && bytes.Equal(stored.Data, data) {
			return nil
		}
	}
	return err
}

func (p publication) validate(data []byte) error {
	switch {
	case p.version != nil && p.createOnly:
		return fmt.Errorf("%w: WithVersion and WithCreateOnly exclude each other", client.ErrBadArguments)
	case p.version != nil && *p.version == client.AnyVersion:
		return fmt.Errorf("%w: the version -1 would match any other", client.ErrBadArguments)
	case p.check != nil:
		return p.check(data)
	}
	_, err := Document{Data: data}.content()
	return err
}

func (p publication) write(ctx context.Context, c *client.Client, path string, data []byte) error {
	for {
		if !p.createOnly {
			if err := p.replace(ctx, c, path, data); p.version != nil || !errors.Is(err, client.ErrNoNode) {
				return err
			}
		}
		if _, err := c.Create(ctx, path, data, client.WithParents()); p.createOnly || !errors.Is(err, client.ErrNodeExists) {
			return err
		}
	}
}

// A lastPublished is the key of a client's note of the version at which it has left a document.
type lastPublished struct{ path string }

// replace must know the node before it writes, since a mere parent has to be kept from being reaped.
// A node that is still at the version of this client's last write is known, and needs no read. Version
// 0 shows nothing, because a new parent at the same path would have it too.
func (p publication) replace(ctx context.Context, c *client.Client, path string, data []byte) error {
	notes := calls.Shared(c)
	last := share.Recall[int32](notes, lastPublished{path})
	var stat client.Stat
	var err error
	if last > 0 && (p.version == nil || *p.version == last) {
		stat, err = calls.SetOrLook(ctx, c, path, data, last)
		if p.version == nil && errors.Is(err, client.ErrBadVersion) {
			stat, err = p.overwrite(ctx, c, path, data, stat)
		}
	} else {
		stat, err = p.lookAndOverwrite(ctx, c, path, data)
	}
	if err != nil {
		stat.Version = 0
	}
	share.Note(notes, lastPublished{path}, stat.Version)
	return err
}

func (p publication) lookAndOverwrite(ctx context.Context, c *client.Client, path string, data []byte) (client.Stat, error) {
	exists, stat, err := c.Exists(ctx, path)
	if errs.Ignore(err, client.ErrNoAuth) != nil { // A publisher need not be allowed to read.
		return client.Stat{}, err
	}
	if err == nil && !exists && p.version == nil {
		return client.Stat{}, client.ErrNoNode
	}
	return p.overwrite(ctx, c, path, data, stat)
}

// overwrite needs the stat that the node has had, and returns its new one.
func (p publication) overwrite(ctx context.Context, c *client.Client, path string, data []byte, before client.Stat) (client.Stat, error) {
	version := client.AnyVersion
	if p.version != nil {
		version = *p.version
	}
	if !onlyAParent(before) {
		return c.Set(ctx, path, data, version)
	}
	results, err := c.Multi(ctx, client.SetOp(path, data, version), znodes.KeepOp(path))
	if err == nil {
		return results[0].Stat, nil
	}
	var refusal *client.MultiError
	if errors.As(err, &refusal) && refusal.Index == 1 {
		err = fmt.Errorf("publish %q: it is a parent that may be reaped, unless it gets a child that stays: %w", path, refusal.Err)
	}
	return client.Stat{}, err
}

// onlyAParent is true of a node that may be a container, which the server would reap.
func onlyAParent(stat client.Stat) bool { return stat.DataLength == 0 && stat.ChildVersion != 0 }
