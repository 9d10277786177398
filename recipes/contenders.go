package recipes

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/foreign"
	"github.com/zkdocent/docent/internal/revocation"
)

// A Contender is a ticket that holds or waits.
type Contender struct {
	Path  string // of its node
	Kind  Kind
	Holds bool
	Token int64
	Age   time.Duration // from the server's clock to this host's

	// Someone has asked it to let go. The request takes the place of its data, so
	// it no longer says who it is.
	Revoked bool

	// Who it says it is. Curator gives only an IP address, or a text of its
	// user's, which is shown as the label. Escape these before you print them.
	Host  string
	PID   int
	Label string
	Data  []byte // from which they were read

	number int64
}

// Contenders returns who holds and who waits, in ticket order. It sees every
// change that finished before the call, so it needs a server with a quorum.
func (l *Line) Contenders(ctx context.Context) ([]Contender, error) {
	if err := l.client.CatchUp(ctx, l.path); err != nil {
		return nil, err
	}
	names, _, err := l.client.Children(ctx, l.path)
	if err != nil && !errors.Is(err, client.ErrNoNode) {
		return nil, err
	}
	tickets := slices.SortedFunc(l.rule.tickets(names), Ticket.compare)
	if i := slices.IndexFunc(tickets, func(t Ticket) bool { return !l.rule.knows(t.Kind) }); i >= 0 {
		err = fmt.Errorf("%w: found %q", ErrIncompatible, tickets[i].Name)
	} else {
		err = foreign.Refuse(ctx, l.client, l.path, names, l.rule.isTicket())
	}
	if err != nil {
		return nil, &client.Error{Op: "list contenders of", Path: l.path, Err: err}
	}

	paths := make([]string, len(tickets))
	for i, t := range tickets {
		paths[i] = path.Join(l.path, t.Name)
	}
	entries, err := l.client.GetMany(ctx, paths...)
	if err != nil {
		return nil, err
	}
	var contenders []Contender
	for i, entry := range entries {
		if entry.Err == nil {
			contenders = append(contenders, describe(tickets[i], entry))
		} else if !errors.Is(entry.Err, client.ErrNoNode) { // it has left since the listing
			return nil, entry.Err
		}
	}
	l.rule.markHolders(contenders)
	return contenders, nil
}

func (r Rule) markHolders(contenders []Contender) {
	for i, c := range contenders {
		if i > 0 && r.waits(c.Kind, contenders[i-1].Kind) {
			// Curator's downgrade gives its read ticket the number of its write ticket.
			contenders[i].Holds = i == 1 && c.Kind != contenders[0].Kind && c.number == contenders[0].number
			return
		}
		contenders[i].Holds = true
	}
}

func describe(t Ticket, node client.Entry) Contender {
	var who identity
	if !revocation.Is(node.Data) {
		who = decodeIdentity(node.Data)
	}
	return Contender{
		Path: node.Path, Kind: t.Kind, Token: node.Stat.Czxid, Age: max(time.Since(node.Stat.Created), 0),
		Revoked: revocation.Is(node.Data), Host: who.Host, PID: who.PID, Label: who.Label, Data: node.Data, number: t.Number,
	}
}
