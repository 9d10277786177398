package wire

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/go-zookeeper/zk"
)

// A Stamp is an ephemeral node that a transaction creates to show that it has been applied. Unlike a
// receipt, it needs no round trip beforehand. It stands beside the badges, where no user deletes it, so
// if it is missing after a lost reply, the transaction was never applied.
type Stamp struct{ path string }

// NewStamp returns a Stamp whose name no other has.
func NewStamp() Stamp { return Stamp{"/zookeeper/stamp-" + rand.Text()} }

// Commit applies the steps in one transaction. If the first is a create, it makes the parents that this
// asks for. The transaction also creates the stamp, unless the servers would not allow that or its removal.
func (c *Conn) Commit(ctx context.Context, steps []Request, s Stamp) (stamped bool, _ error) {
	stamped = c.badgeErr == nil && !c.stampsStay.Load()
	if stamped {
		stamp := Request{Op: Create, Path: s.path, Mode: Ephemeral, ACL: zk.WorldACL(zk.PermRead), absolute: true}
		steps = append(slices.Clip(steps), stamp)
	}
	if first := steps[0]; first.Op == Create {
		first.With = steps[1:]
		_, _, err := c.Create(ctx, first)
		return stamped, err
	}
	_, err := c.Send(Request{Op: Multi, Ops: steps}).Wait(ctx)
	var refusal *MultiError
	if errors.As(err, &refusal) {
		return stamped, refusal.Err
	}
	return stamped, err
}

// Find returns the request that looks for the stamp.
func (s Stamp) Find() Request { return Request{Op: Exists, Path: s.path, absolute: true} }

// RemoveStamp deletes the stamp. If the servers refuse that, c makes no more, since they would fill its session.
func (c *Conn) RemoveStamp(ctx context.Context, s Stamp) error {
	_, err := c.Send(Request{Op: Delete, Path: s.path, Version: AnyVersion, Shared: true, absolute: true}).Wait(ctx)
	if errors.Is(err, ErrNoAuth) {
		c.stampsStay.Store(true)
	}
	return err
}
