package znodes

import "strings"

// When Curator downgrades a write lock, it puts a read ticket with the same number in the place of its
// write ticket. So those behind a write ticket cannot take its deletion to mean that its place is free.
// Docent never does this, and says so in the name, which spares them a listing.

// fixedMark stands before KindWrite in the name of a ticket that will not be replaced.
const fixedMark = "fixed-"

// Marker returns what stands between the UUID and the number in the name of a new ticket.
func (k Kind) Marker() string {
	if k == KindWrite {
		return fixedMark + string(k)
	}
	return string(k)
}

// MayBeReplaced reports whether another ticket can stand in t's place when t has gone.
func (t Ticket) MayBeReplaced() bool {
	return t.Kind == KindWrite && !strings.Contains(t.Name, "-"+KindWrite.Marker())
}

// isDowngrade reports whether two contenders are a write ticket and the one that is to replace it,
// which stand side by side for a moment.
func isDowngrade(a, b Ticket) bool {
	return a.Number == b.Number && (a.Kind == KindWrite) != (b.Kind == KindWrite)
}
