package recipes

import (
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

func describe(t Ticket, node client.Entry) Contender {
	var who identity
	revoked := string(node.Data) == revocation
	if !revoked {
		who = decodeIdentity(node.Data)
	}
	return Contender{
		Path: node.Path, Kind: t.Kind, Token: node.Stat.Czxid, Age: max(time.Since(node.Stat.Created), 0),
		Revoked: revoked, Host: who.Host, PID: who.PID, Label: who.Label, Data: node.Data, number: t.Number,
	}
}
