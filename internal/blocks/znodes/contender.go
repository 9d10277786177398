package znodes

import (
	"maps"
	"path"
	"slices"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
)

// A Contender is a ticket that holds or waits. recipes.Contender is defined on the same struct, and
// documents the fields.
type Contender = struct {
	Path        string
	Kind        Kind
	Holds       bool
	Token       int64
	Age         time.Duration
	Revoked     bool
	Overwritten bool
	Host        string
	PID         int
	Label       string
	Data        []byte
}

// ContendersAs converts contenders to the type that users see.
func ContendersAs[T ~Contender](contenders []Contender) (converted []T) {
	for _, c := range contenders {
		converted = append(converted, T(c))
	}
	return converted
}

// Describe reads a ticket's node. It leaves Holds false, as that depends on the other tickets.
func Describe(kind Kind, node client.Entry) Contender {
	c := Contender{
		Path:        node.Path,
		Kind:        kind,
		Token:       node.Stat.Czxid,
		Age:         max(time.Since(node.Stat.Created), 0),
		Revoked:     IsRevoked(node),
		Overwritten: string(node.Data) == Revocation,
		Data:        node.Data,
	}
	if !c.Overwritten {
		who := decodeIdentity(node.Data)
		c.Host, c.PID, c.Label = who.Host, who.PID, who.Label
	}
	return c
}

// Contenders returns who holds and who waits, in ticket order, given the children of a line. It passes
// over those that are not this rule's tickets, or have an error.
func (r Rule) Contenders(children []client.Entry) []Contender {
	byName := make(map[string]client.Entry, len(children))
	for _, child := range children {
		if child.Err == nil {
			byName[path.Base(child.Path)] = child
		}
	}
	tickets := r.Read(slices.Collect(maps.Keys(byName))).Tickets
	holders := r.countHolders(tickets)
	var contenders []Contender
	for i, t := range tickets {
		c := Describe(t.Kind, byName[t.Name])
		c.Holds = i < holders
		contenders = append(contenders, c)
	}
	return contenders
}

// countHolders returns how many of the sorted tickets are at the front.
func (r Rule) countHolders(tickets []Ticket) int {
	if len(tickets) > 1 && isDowngrade(tickets[0], tickets[1]) {
		return 2
	}
	for i := 1; i < len(tickets); i++ {
		if r.Waits(tickets[i].Kind, tickets[i-1].Kind) {
			return i
		}
	}
	return len(tickets)
}

// Revocation is what Curator's Revoker writes over a ticket's data. Its holders match it exactly.
const Revocation = "__REVOKE__"

// IsRevoked reads a ticket. Nothing but a request to let go is ever written to one, so Docent takes
// any write to its own tickets for that. This lets the data stay, and with it the owner's name.
func IsRevoked(ticket client.Entry) bool {
	rewritten := ticket.Stat.Version != 0 && calls.IsOwnTicket(path.Base(ticket.Path))
	return rewritten || string(ticket.Data) == Revocation
}
