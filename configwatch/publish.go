package configwatch

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/errs"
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

func (p publication) replace(ctx context.Context, c *client.Client, path string, data []byte) error {
	version := client.AnyVersion
	if p.version != nil {
		version = *p.version
	}
	exists, stat, err := c.Exists(ctx, path)
	switch {
	case errs.Ignore(err, client.ErrNoAuth) != nil: // a publisher need not be allowed to read
	case err == nil && !exists && p.version == nil:
		err = client.ErrNoNode
	case onlyAParent(stat):
		_, err = c.Multi(ctx, client.SetOp(path, data, version), znodes.KeepOp(path))
		if refusal := new(client.MultiError); errors.As(err, &refusal) && refusal.Index == 1 {
			err = fmt.Errorf("publish %q: it is a parent that may be reaped, unless it gets a child that stays: %w", path, refusal.Err)
		}
	default:
		_, err = c.Set(ctx, path, data, version)
	}
	return err
}

// onlyAParent is true of a node that may be a container, which the server would reap.
func onlyAParent(stat client.Stat) bool { return stat.DataLength == 0 && stat.ChildVersion != 0 }
