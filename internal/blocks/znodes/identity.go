package znodes

import (
	"encoding/json"
	"net/netip"
	"os"
	"sync"
)

// An identity is the data of a ticket.
type identity struct {
	Host  string `json:"host"`
	PID   int    `json:"pid"`
	Label string `json:"label,omitempty"`
}

var thisProcess = sync.OnceValue(func() identity {
	host, _ := os.Hostname() // A host with no name can still lock.
	return identity{Host: host, PID: os.Getpid()}
})

// EncodeIdentity returns the data of a ticket of this process.
func EncodeIdentity(label string) []byte {
	who := thisProcess()
	who.Label = label
	data, _ := json.Marshal(who) // Strings and an int cannot fail.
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
