package recipes

import (
	"iter"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/sequence"
)

// A Rule says who waits for whom in a [Line]. Everyone waits for each earlier
// ticket, except that shared tickets do not wait for each other. Any other
// ephemeral sequential child is another protocol's, and an [ErrIncompatible].
type Rule struct {
	// Recipe names the line's waits and holds to the client's hooks. A line that
	// is a part of a larger recipe leaves it empty, and reports nothing.
	Recipe client.Recipe

	Takes     Kind // exclusive, unless it is listed as shared
	Exclusive []Kind
	Shared    []Kind

	// Replaceable lists the kinds whose owner can put another ticket, with the same
	// number, in the place of its own. Curator does so when it downgrades a write lock.
	Replaceable []Kind

	// Rivals lists the recipes, such as [RivalSemaphore], whose tickets under a child of
	// the path are an [ErrIncompatible] too.
	Rivals []Rival
}

func (r Rule) shared(kind Kind) bool { return slices.Contains(r.Shared, kind) }

func (r Rule) replaceable(kind Kind) bool { return slices.Contains(r.Replaceable, kind) }

func (r Rule) knows(kind Kind) bool {
	return kind == r.Takes || slices.Contains(r.Exclusive, kind) || r.shared(kind)
}

func (r Rule) waits(waiter, earlier Kind) bool { return !r.shared(waiter) || !r.shared(earlier) }

// children yields each name as a ticket, and whether it is one: of this rule, or of a
// well-known kind. One that is not has only its Name.
func (r Rule) children(names []string) iter.Seq2[Ticket, bool] {
	kinds := slices.Concat(r.Shared, []Kind{r.Takes}, r.Exclusive, wellKnownKinds) // KindSharedLock before KindLock
	return func(yield func(Ticket, bool) bool) {
		for _, name := range names {
			t, ok := parseTicket(name, kinds)
			if t.Name = name; !yield(t, ok) {
				return
			}
		}
	}
}

// A view is what one listing means to one ticket.
type view struct {
	own      Ticket
	ahead    []Ticket // the two nearest that it waits for, nearest first
	stranger string   // a later ticket of an incompatible kind
	others   []string // the children that are no tickets
}

// look makes one pass and does not sort, as a line can be long.
func (r Rule) look(names []string, own string) (view, error) {
	mine, _ := parseTicket(own, []Kind{r.Takes})
	if mine.Name == "" || mine.Number < 0 || mine.Number >= sequence.Last {
		return view{}, ErrSequenceExhausted
	}
	if !slices.Contains(names, own) {
		return view{}, client.ErrNodeDeleted
	}
	v := view{own: mine}
	for t, isTicket := range r.children(names) {
		switch earlier, known := t.compare(mine) < 0, r.knows(t.Kind); {
		case !isTicket:
			v.others = append(v.others, t.Name)
		case !known && earlier:
			return view{}, incompatible(t.Name)
		case !known:
			v.stranger = t.Name
		case !earlier, len(v.ahead) == 2 && t.Number < v.ahead[1].Number:
		case r.waits(r.Takes, t.Kind):
			v.ahead = append(v.ahead, t)
			for i := len(v.ahead) - 1; i > 0 && v.ahead[i].compare(v.ahead[i-1]) > 0; i-- {
				v.ahead[i], v.ahead[i-1] = v.ahead[i-1], v.ahead[i]
			}
			v.ahead = v.ahead[:min(len(v.ahead), 2)]
		}
	}
	return v, nil
}

// rivalsAmong returns the rivals whose directory is one of names.
func (r Rule) rivalsAmong(names []string) (rivals []Rival) {
	for _, rival := range r.Rivals {
		if slices.Contains(names, rival.Dir) {
			rivals = append(rivals, rival)
		}
	}
	return rivals
}

// markHolders needs the contenders in ticket order.
func (r Rule) markHolders(contenders []Contender) {
	for i, c := range contenders {
		if i > 0 && r.waits(c.Kind, contenders[i-1].Kind) {
			// For a moment a ticket stands beside the one that is to replace it.
			first := contenders[0]
			contenders[i].Holds = i == 1 && c.number == first.number && r.replaceable(c.Kind) != r.replaceable(first.Kind)
			return
		}
		contenders[i].Holds = true
	}
}
