package znodes

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/zkdocent/docent/internal/sequence"
)

// A Ticket is a sequential child that stands in a line.
type Ticket struct {
	Name   string
	Kind   Kind
	Number int64 // negative once the server's counter has overflowed
}

// ParseTicket reads the name of a ticket of a kind that other clients know too. Any other
// child is no contender.
func ParseTicket(name string) (Ticket, bool) { return ParseTicketOf(name, wellKnownKinds...) }

// ParseTicketOf reads the name of a ticket of one of the given kinds.
func ParseTicketOf(name string, kinds ...Kind) (Ticket, bool) {
	t, _, ok := splitTicket(name, kinds)
	return t, ok
}

// splitTicket also returns the whole marker, which is all that stands between the ticket's ID
// and its number. That is known only for a name in Curator's form, and is empty for others.
func splitTicket(name string, kinds []Kind) (_ Ticket, marker string, ok bool) {
	rest, hasID := cutID(name)
	// A kind may end in a digit or a hyphen, so only its width says where the number starts.
	// A minus sign counts in that width, unless the number needs all the digits.
	for width := sequence.Digits; width <= min(sequence.Digits+1, len(rest)); width++ {
		start := len(rest) - width
		kind := longestKind(rest[:start], kinds)
		if kind == "" {
			continue
		}
		number, ok := parseNumber(rest[start:])
		if !ok {
			continue
		}
		if hasID {
			marker = rest[:start]
		}
		return Ticket{name, kind, number}, marker, true
	}
	return Ticket{}, "", false
}

// cutID drops the "_c_UUID-" with which Curator and Docent start a ticket's name. The random
// end of that must never be read as the start of a kind.
func cutID(name string) (rest string, found bool) {
	const length = 36
	id, found := strings.CutPrefix(name, "_c_")
	if !found || len(id) <= length || id[length] != '-' || uuid.Validate(id[:length]) != nil {
		return name, false
	}
	return id[length+1:], true
}

// longestKind returns the longest of the kinds in which text ends, or "".
func longestKind(text string, kinds []Kind) (longest Kind) {
	for _, kind := range kinds {
		if len(kind) > len(longest) && strings.HasSuffix(text, string(kind)) {
			longest = kind
		}
	}
	return longest
}

// parseNumber accepts only what a server can have written.
func parseNumber(text string) (number int64, ok bool) {
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil || text[0] == '+' {
		return 0, false
	}
	padded := len(text) == sequence.Digits
	longNegative := text[0] == '-' && text[1] != '0'
	return number, padded || longNegative
}

// Compare orders tickets as Curator does. So a negative number comes first: its
// owner, if it is Curator, believes that it holds.
func (t Ticket) Compare(other Ticket) int {
	if t.Number != other.Number {
		return cmp.Compare(t.Number, other.Number)
	}
	return strings.Compare(t.Name, other.Name)
}

// PathsOf returns the paths of the tickets under dir.
func PathsOf(dir string, tickets []Ticket) []string {
	paths := make([]string, len(tickets))
	for i, t := range tickets {
		paths[i] = path.Join(dir, t.Name)
	}
	return paths
}
