package znodes

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/sequence"
	"github.com/zkdocent/docent/internal/syntax"
)

// A Rule says who waits for whom in a line. Everyone waits for each earlier ticket, except that shared
// tickets do not wait for each other. It converts to recipes.Rule, which documents the fields.
type Rule struct {
	Recipe    client.Recipe
	Takes     Kind
	Exclusive []Kind
	Shared    []Kind
}

// For returns the rule for a line whose waits and holds the hooks are to hear of.
func (r Rule) For(recipe client.Recipe) Rule {
	r.Recipe = recipe
	return r
}

// Check returns an error unless every kind gives tickets that are read back as that kind.
func (r Rule) Check() error {
	kinds := r.kinds()
	for _, kind := range kinds {
		err := r.checkKind(kind, kinds)
		if err != nil {
			return fmt.Errorf("%w: %w", client.ErrBadArguments, err)
		}
	}
	return nil
}

func (r Rule) checkKind(kind Kind, all []Kind) error {
	marker := kind.Marker()
	readAs := longestKind(marker, all)
	switch {
	case kind == "":
		return errors.New("the rule has an empty kind, or lacks Takes")
	case strings.Contains(marker, "/"):
		return fmt.Errorf("the kind %q has a slash", kind)
	case r.IsShared(kind) && slices.Contains(r.Exclusive, kind):
		return fmt.Errorf("the kind %q is both shared and exclusive", kind)
	case readAs != kind:
		return fmt.Errorf("tickets of the kind %q end in %q, and would be read as %q", kind, marker, readAs)
	}
	err := syntax.ValidatePath("/" + marker + "0") // A number always follows, so even "." is a valid kind.
	if err != nil {
		return fmt.Errorf("the kind %q: %w", kind, err)
	}
	return nil
}

func (r Rule) kinds() []Kind { return slices.Concat([]Kind{r.Takes}, r.Shared, r.Exclusive) }

// IsShared reports whether tickets of the kind can hold together.
func (r Rule) IsShared(kind Kind) bool { return slices.Contains(r.Shared, kind) }

// Knows reports whether tickets of the kind may stand in the line.
func (r Rule) Knows(kind Kind) bool {
	return kind == r.Takes || slices.Contains(r.Exclusive, kind) || r.IsShared(kind)
}

// Waits reports whether a ticket of one kind waits for an earlier one of another.
func (r Rule) Waits(later, earlier Kind) bool { return !r.IsShared(later) || !r.IsShared(earlier) }

// OwnTicket reads the name of a ticket that was taken under this rule.
func (r Rule) OwnTicket(name string) (Ticket, error) {
	t, ok := ParseTicketOf(name, r.Takes)
	if !ok || t.Number < 0 || t.Number >= sequence.Last {
		return Ticket{}, ErrSequenceExhausted
	}
	return t, nil
}

// A Listing is the children of a line at one moment, as one rule reads them. It never changes, so
// callers can share it.
type Listing struct {
	Tickets   []Ticket // of the kinds that the rule knows, in order
	Obstacles []Ticket // those of them that a later ticket under the rule waits for
	Strangers []Ticket // of well-known kinds that the rule does not know, in order
	Others    []string // the children that are no tickets
}

// Read sorts the children of a line.
func (r Rule) Read(names []string) *Listing {
	l := &Listing{Tickets: make([]Ticket, 0, len(names))}
	kinds := append(r.kinds(), wellKnownKinds...)
	for _, name := range names {
		t, marker, ok := splitTicket(name, kinds)
		switch {
		case !ok || r.onlyLooksShared(t.Kind, marker):
			l.Others = append(l.Others, name)
		case r.Knows(t.Kind):
			l.Tickets = append(l.Tickets, t)
		default:
			l.Strangers = append(l.Strangers, t)
		}
	}
	slices.SortFunc(l.Tickets, Ticket.Compare)
	slices.SortFunc(l.Strangers, Ticket.Compare)
	l.Obstacles = l.Tickets
	if r.IsShared(r.Takes) {
		l.Obstacles = slices.DeleteFunc(slices.Clone(l.Tickets), func(t Ticket) bool { return r.IsShared(t.Kind) })
	}
	return l
}

// onlyLooksShared reports whether a marker is of an unlisted kind that ends in a shared one.
// Its owner may believe that it is alone. A marker that ends in an exclusive kind can pass
// for that kind, as [KindSharedLock] does, because waiting for it is always safe.
func (r Rule) onlyLooksShared(kind Kind, marker string) bool {
	return r.IsShared(kind) && marker != "" && marker != string(kind) && marker != kind.Marker()
}
