package election

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/latest"
	"github.com/zkdocent/docent/internal/revocation"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/retry"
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
func (e *Election) Observe(ctx context.Context) <-chan Status {
	o := &observer{Election: e}
	statuses := o.status.Observe(ctx)
	<-statuses // the zero Status would claim that there is no leader
	go o.follow(retry.WithoutLimits(ctx))
	return statuses
}

type observer struct {
	*Election
	status    latest.Value[Status]
	published bool
}

func (o *observer) follow(ctx context.Context) {
	defer o.status.Close()
	curable := func(err error) bool {
		if ctx.Err() != nil {
			return false
		}
		o.doubt(err)
		return !errors.Is(err, client.ErrInvalidPath) && !errors.Is(err, client.ErrClosed)
	}
	err := recipes.Repeat(ctx, o.client, curable, func() error {
		return recipes.Until(ctx, func(ctx context.Context) ([]*client.Watch, error) {
			stop := o.reportOutages(ctx)
			status, watch, err := o.read(ctx)
			stop()
			if err != nil {
				return nil, err
			}
			o.publish(status)
			return []*client.Watch{watch}, nil
		})
	})
	if ctx.Err() == nil {
		o.doubt(err)
	}
}

// read watches the leader's node alone, so that candidates who come and go wake
// no observer. With no leader it watches for one to come.
func (o *observer) read(ctx context.Context) (Status, *client.Watch, error) {
	if err := o.client.CatchUp(ctx, o.path); err != nil {
		return Status{}, nil, err
	}
	for {
		first, err := o.findLeader(ctx)
		if errors.Is(err, ErrNoLeader) {
			names, _, watch, err := recipes.WatchChildren(ctx, o.client, o.path)
			if err != nil {
				return Status{}, nil, err
			}
			if _, err := o.firstTicket(ctx, names); errors.Is(err, ErrNoLeader) {
				return Status{}, watch, nil
			}
			watch.Stop()
			continue // a candidate has come meanwhile
		}
		if err != nil {
			return Status{}, nil, err
		}
		id, stat, watch, err := o.client.GetW(ctx, first)
		if !errors.Is(err, client.ErrNoNode) {
			return Status{HasLeader: true, Leader: o.idOf(id, stat.Czxid), Token: stat.Czxid}, watch, err
		}
	}
}

// idOf falls back on what it knew of a term whose id has been overwritten.
func (o *observer) idOf(data []byte, token int64) string {
	if !revocation.Is(data) {
		return string(data)
	}
	if last := o.status.Get(); last.Token == token {
		return last.Leader
	}
	return ""
}

// reportOutages marks the status stale if the connection is down before stop
// returns. A drop at any other time fires the watch, and so starts a read.
func (o *observer) reportOutages(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for state := range o.client.Observe(ctx) {
			if state != client.Connected && state != client.Closed {
				o.doubt(o.fail("observe", client.ErrConnectionLost))
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

func (o *observer) doubt(err error) {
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
