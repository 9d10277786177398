package recipes

import (
	"path"
	"time"

	"github.com/zkdocent/docent/client"
)

// A Contender is a ticket that holds or waits.
type Contender struct {
	Path  string // of its node
	Kind  Kind
	Holds bool
	Token int64
	Age   time.Duration // from the server's clock to this host's

	// Someone has asked it to let go.
	Revoked bool
	// That request has taken the place of its data, so it no longer says who it is.
	// Curator asks in this way, and has to be asked so. See [Revoke].
	Overwritten bool

	// Who it says it is. Curator gives only an IP address, or a text of its
	// user's, which is shown as the label. Escape these before you print them.
	Host  string
	PID   int
	Label string
	Data  []byte // from which they were read

	number int64
}

func describe(t Ticket, node client.Entry) Contender {
	var who identity
	overwritten := string(node.Data) == revocation
	if !overwritten {
		who = decodeIdentity(node.Data)
	}
	return Contender{
		Path: node.Path, Kind: t.Kind, Token: node.Stat.Czxid, Age: max(time.Since(node.Stat.Created), 0),
		Revoked: isRevoked(node), Overwritten: overwritten,
		Host: who.Host, PID: who.PID, Label: who.Label, Data: node.Data, number: t.Number,
	}
}

// Contenders is [Line.Contenders] for children that the caller has read, as one does who
// looks at many lines. It passes over those that are not this rule's tickets, or have an error.
func (r Rule) Contenders(children []client.Entry) []Contender {
	names, byName := make([]string, len(children)), make(map[string]client.Entry, len(children))
	for i, child := range children {
		names[i] = path.Base(child.Path)
		byName[names[i]] = child
	}
	tickets := r.read(names).tickets
	nodes := make([]client.Entry, len(tickets))
	for i, t := range tickets {
		nodes[i] = byName[t.Name]
	}
	return r.describeAll(tickets, nodes)
}

// describeAll needs the tickets in order, and the node of each. It passes over those that have an error.
func (r Rule) describeAll(tickets []Ticket, nodes []client.Entry) (contenders []Contender) {
	for i, node := range nodes {
		if node.Err == nil {
			contenders = append(contenders, describe(tickets[i], node))
		}
	}
	r.markHolders(contenders)
	return contenders
}
