package recipes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/blocks/mirror"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/wire"
)

// rememberedSessions bounds the former sessions whose leftover node a keeper
// recognises. One that it has forgotten passes for a rival's.
const rememberedSessions = 8

// A keeper is the one goroutine that writes a Presence's node, so that creating,
// updating and deleting cannot race.
type keeper struct {
	*Presence
	node     *client.Node
	sessions []int64 // in which it has tried to create the node

	rival      client.Stat // of the other owner's node that it last met
	rivalSince time.Time   // when it first met that node

	logged string // the last error that it has logged
}

func (k *keeper) run() {
	defer k.finish()
	read := func(ctx context.Context) (uint64, *client.Watch, error) {
		data, epoch := k.goal()
		watch, err := k.reconcile(ctx, data, epoch)
		return epoch, watch, err
	}
	tracker := again.Tracker[uint64]{Client: k.client, Read: read, Report: k.note, Wake: k.wake}
	_ = tracker.Run(k.life) // The last status, which finish sets, says why it has ended.
}

// note turns the outcome of one check into a status.
func (k *keeper) note(epoch uint64, err error) {
	if needsAnotherLook(err) {
		return
	}
	switch {
	case err == nil:
		k.logged = ""
		k.report(epoch, PresenceStatus{Current: true})
	case errors.Is(err, client.ErrConnectionLost): // This status holds for the newest data too.
		_, epoch = k.goal()
		k.report(epoch, PresenceStatus{Err: err})
	default:
		k.report(epoch, PresenceStatus{Err: err, lasting: !errors.Is(err, errMayExpire)})
		if k.logged != err.Error() {
			k.logged = err.Error()
			k.client.Logger().Warn("cannot keep a ZooKeeper node; still trying", "path", k.path, "error", err)
		}
	}
}

var (
	errOvertaken = errors.New("the node changed meanwhile")
	errMayExpire = errors.New("waiting for it to expire")
)

// needsAnotherLook reports whether err says only that the node is not as the keeper last saw it.
func needsAnotherLook(err error) bool {
	return errs.IsAny(err, errOvertaken, client.ErrNoNode, client.ErrBadVersion) || (wire.InDoubt | wire.Evicted).Covers(err)
}

func (k *keeper) finish() {
	k.stop()
	if k.node != nil {
		if err := k.node.Release(); !errors.Is(err, client.ErrLost) {
			k.refusal = err
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.status.Set(PresenceStatus{Err: again.WhyStopped(k.client), lasting: true})
	k.status.Close()
}

// reconcile makes the node stand with data. Whatever the outcome, the watch, if
// any, fires when it is time to look again.
func (k *keeper) reconcile(ctx context.Context, data []byte, epoch uint64) (*client.Watch, error) {
	for {
		session, err := k.client.Patient().Session(ctx)
		if err != nil {
			return nil, err
		}
		created := k.node == nil
		if created {
			if watch, err := k.create(ctx, session, data); err != nil {
				return watch, err
			}
		}
		stored, stat, watch, err := session.GetW(ctx, k.path)
		switch {
		case err != nil && !errors.Is(err, client.ErrNoNode):
			return nil, err
		case err != nil || stat.EphemeralOwner != session.ID() || stat.Czxid != k.node.Czxid():
			watch.Stop()
			k.node.Abandon()
			k.node = nil
			k.report(epoch, PresenceStatus{})
			if created {
				return nil, errOvertaken
			}
		case bytes.Equal(stored, data):
			return watch, nil
		default:
			_, err = session.Set(ctx, k.path, data, stat.Version)
			return watch, err
		}
	}
}

func (k *keeper) create(ctx context.Context, session *client.Session, data []byte) (*client.Watch, error) {
	if !slices.Contains(k.sessions, session.ID()) {
		k.sessions = append(k.sessions[max(0, len(k.sessions)+1-rememberedSessions):], session.ID())
	}
	var err error
	k.node, err = session.CreateNode(ctx, k.path, data)
	if !errors.Is(err, client.ErrNodeExists) {
		return nil, err
	}
	exists, stat, watch, err := session.ExistsW(ctx, k.path)
	owner := stat.EphemeralOwner
	switch {
	case err != nil:
		return nil, err
	case !exists:
		return watch, errOvertaken
	case owner == 0:
		return watch, fmt.Errorf("%w: a persistent node", ErrTaken)
	case owner == session.ID():
		return watch, fmt.Errorf("%w in this client", ErrTaken)
	case slices.Contains(k.sessions, owner):
		// A delete goes by path, and could hit a rival's node if this one expired first.
		return watch, fmt.Errorf("the node of a former session still stands; %w", errMayExpire)
	}
	if !mirror.SameNode(k.rival, stat) {
		k.rival, k.rivalSince = stat, time.Now()
	}
	err = fmt.Errorf("%w: session %#x", ErrTaken, uint64(stat.EphemeralOwner))
	if time.Since(k.rivalSince) < 2*session.Timeout() {
		err = fmt.Errorf("%w; %w", err, errMayExpire)
	}
	return watch, err
}
