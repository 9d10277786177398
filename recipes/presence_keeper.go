package recipes

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/retry"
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

	rival      client.Stat // the other owner's node that it last met,
	rivalSince time.Time   // and when it first did
}

func (k *keeper) run() {
	var schedule *retry.Schedule
	var logged string
	for k.life.Err() == nil {
		data, epoch := k.goal()
		watch, err := k.reconcile(data, epoch)
		if k.life.Err() != nil || chans.Closed(k.client.Done()) {
			watch.Stop()
			break
		}
		var again <-chan time.Time
		if err == nil {
			schedule, logged = nil, ""
			k.report(epoch, PresenceStatus{Current: true})
		} else {
			if schedule == nil {
				schedule = k.client.RetryPolicy().Start(k.life)
			}
			delay, _ := schedule.Next()
			again = time.After(delay)
		}
		if err != nil && !isSetback(err) {
			k.report(epoch, PresenceStatus{Err: err, lasting: !errors.Is(err, errMayExpire)})
			if logged != err.Error() {
				logged = err.Error()
				k.client.Logger().Warn("cannot keep a ZooKeeper node; still trying", "path", k.path, "error", err)
			}
		}
		k.pause(watch, again)
	}
	k.finish()
}

var (
	errOvertaken = errors.New("the node changed meanwhile")
	errMayExpire = errors.New("waiting for it to expire")
)

// isSetback reports whether another look is all that err calls for.
func isSetback(err error) bool {
	return errs.IsAny(err, errOvertaken, client.ErrNoNode, client.ErrBadVersion, client.ErrOutcomeUnknown, client.ErrSessionExpired)
}

func (k *keeper) pause(watch *client.Watch, again <-chan time.Time) {
	defer watch.Stop()
	var fired <-chan struct{}
	if watch != nil {
		fired = watch.Done()
	}
	select {
	case <-fired:
	case <-again:
	case <-k.wake:
	case <-k.life.Done():
	}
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
	k.status.Set(PresenceStatus{Err: whyStopped(k.client), lasting: true})
	k.status.Close()
}

// reconcile makes the node stand with data. Whatever the outcome, the watch, if
// any, fires when it is time to look again.
func (k *keeper) reconcile(data []byte, epoch uint64) (*client.Watch, error) {
	for {
		session, err := k.client.Session(k.life)
		if err != nil {
			return nil, err
		}
		created := k.node == nil
		if created {
			if watch, err := k.create(session, data); err != nil {
				return watch, err
			}
		}
		stored, stat, watch, err := session.GetW(k.life, k.path)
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
			_, err = session.Set(k.life, k.path, data, stat.Version)
			return watch, err
		}
	}
}

func (k *keeper) create(session *client.Session, data []byte) (*client.Watch, error) {
	if !slices.Contains(k.sessions, session.ID()) {
		k.sessions = append(k.sessions[max(0, len(k.sessions)+1-rememberedSessions):], session.ID())
	}
	var err error
	if k.node, err = session.CreateNode(k.life, k.path, data); !errors.Is(err, client.ErrNodeExists) {
		return nil, err
	}
	exists, stat, watch, err := session.ExistsW(k.life, k.path)
	switch owner := stat.EphemeralOwner; {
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
	if !sameNode(k.rival, stat) {
		k.rival, k.rivalSince = stat, time.Now()
	}
	err = fmt.Errorf("%w: session %#x", ErrTaken, uint64(stat.EphemeralOwner))
	if time.Since(k.rivalSince) < 2*session.Timeout() {
		err = fmt.Errorf("%w; %w", err, errMayExpire)
	}
	return watch, err
}
