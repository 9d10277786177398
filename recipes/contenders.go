package recipes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/zkdocent/docent/client"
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

// Contenders returns who holds and who waits, in ticket order. It writes nothing.
func (l *Line) Contenders(ctx context.Context) ([]Contender, error) {
	if err := l.client.Sync(ctx, l.path); err != nil {
		return nil, err
	}
	names, _, err := l.client.Children(ctx, l.path)
	if err != nil && !errors.Is(err, client.ErrNoNode) {
		return nil, err
	}
	tickets := slices.SortedFunc(l.rule.tickets(names), Ticket.compare)
	if i := slices.IndexFunc(tickets, func(t Ticket) bool { return !l.rule.knows(t.Kind) }); i >= 0 {
		return nil, &client.Error{Op: "list contenders of", Path: l.path, Err: fmt.Errorf("%w: found %q", ErrIncompatible, tickets[i].Name)}
	}

	var contenders []Contender
	const window = 128 // reads in flight
	for batch := range slices.Chunk(tickets, window) {
		found, errs := make([]Contender, len(batch)), make([]error, len(batch))
		var reads sync.WaitGroup
		for i, t := range batch {
			reads.Go(func() { found[i], errs[i] = l.describe(ctx, t) })
		}
		reads.Wait()
		for i, err := range errs {
			if err == nil {
				contenders = append(contenders, found[i])
			} else if !errors.Is(err, client.ErrNoNode) { // it has left since the listing
				return nil, err
			}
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

func (l *Line) describe(ctx context.Context, t Ticket) (Contender, error) {
	node := path.Join(l.path, t.Name)
	data, stat, err := l.client.Get(ctx, node)
	var who identity
	if !revocation.Is(data) {
		who = decodeIdentity(data)
	}
	return Contender{
		Path: node, Kind: t.Kind, Token: stat.Czxid, Age: max(time.Since(stat.Created), 0),
		Revoked: revocation.Is(data), Host: who.Host, PID: who.PID, Label: who.Label, Data: data, number: t.Number,
	}, err
}

// An identity is the data of a ticket.
type identity struct {
	Host  string `json:"host"`
	PID   int    `json:"pid"`
	Label string `json:"label,omitempty"`
}

var thisProcess = sync.OnceValue(func() identity {
	host, _ := os.Hostname() // a nameless host can still lock
	return identity{Host: host, PID: os.Getpid()}
})

func encodeIdentity(label string) []byte {
	who := thisProcess()
	who.Label = label
	data, _ := json.Marshal(who) // strings and an int cannot fail
	return data
}

func decodeIdentity(data []byte) identity {
	var who identity
	if json.Unmarshal(data, &who) == nil && who.PID != 0 {
		return who
	}
	if _, err := netip.ParseAddr(string(data)); err == nil {
		return identity{Host: string(data)}
	}
	return identity{Label: string(data)}
}
