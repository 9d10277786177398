package election

import (
	"context"
	"fmt"

	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/blocks/line"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/latest"
)

// A Status is what an observer knows of an election.
type Status struct {
	HasLeader bool
	Leader    string // its id; empty if a revocation overwrote that before it was seen
	Token     int64  // of its term, so it tells two terms of one id apart

	// Err is nil while the fields above are current. Otherwise they are the last
	// that were known, and Err says why: it matches [client.ErrConnectionLost]
	// during an outage.
	Err error
}

// Observe returns a channel that starts with the current status, and keeps only
// the newest for a slow reader. It writes nothing, and carries on through outages
// and errors. The channel closes when ctx ends, or after a status that says that
// the client is closed or the path invalid.
//
// An observer watches only the leader's node, so candidates that come and go wake nobody. It learns
// of a silent link when the client does, after a third of the session timeout.
func (e *Election) Observe(ctx context.Context) <-chan Status {
	return latest.Stream(ctx, func(status *latest.Value[Status]) {
		o := &observer{status: status}
		report := func(leader *znodes.Contender, err error) {
			if err != nil {
				o.markStale(e.fail("observe", err))
			} else {
				o.setLeader(leader)
			}
		}
		candidates := line.New(e.client.Patient(), e.path, e.rule)
		tracker := again.Tracker[*znodes.Contender]{Client: e.client, Read: candidates.WatchFront, Report: report}
		err := tracker.Run(ctx)
		if ctx.Err() == nil {
			report(nil, err)
		}
	})
}

// An observer turns what one call of Observe reads into statuses.
type observer struct {
	status    *latest.Value[Status]
	published bool
}

func (o *observer) setLeader(leader *znodes.Contender) {
	last := o.status.Get()
	switch {
	case leader == nil:
		o.publish(Status{})
	case !leader.Overwritten:
		o.publish(Status{HasLeader: true, Leader: string(leader.Data), Token: leader.Token})
	case leader.Token == last.Token: // The id has been overwritten since it was seen.
		o.publish(Status{HasLeader: true, Leader: last.Leader, Token: leader.Token})
	default:
		o.publish(Status{HasLeader: true, Token: leader.Token})
	}
}

func (o *observer) markStale(err error) {
	status := o.status.Get()
	status.Err = err
	o.publish(status)
}

// publish drops a status that says nothing new.
func (o *observer) publish(next Status) {
	last := o.status.Get()
	if !o.published || last.Token != next.Token || last.Leader != next.Leader || fmt.Sprint(last.Err) != fmt.Sprint(next.Err) {
		o.published = true
		o.status.Set(next)
	}
}
