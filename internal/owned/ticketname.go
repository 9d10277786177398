package owned

import (
	"strings"

	"github.com/google/uuid"
)

// ticketVersion is the version that RFC 9562 leaves to vendors. Curator's UUIDs have version 4.
const ticketVersion = 8

// newTicketPrefix returns what stands before the marker in a ticket's name, in Curator's form.
func newTicketPrefix() string {
	id := uuid.New()
	id[6] = id[6]&0x0f | ticketVersion<<4
	return "_c_" + id.String() + "-"
}

// IsOwnTicket reports whether CreateTicket has chosen this name, in any process.
func IsOwnTicket(name string) bool {
	const length = 36
	rest, ok := strings.CutPrefix(name, "_c_")
	id, err := uuid.Parse(rest[:min(length, len(rest))])
	return ok && err == nil && id.Version() == ticketVersion
}
