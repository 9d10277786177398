package line

import (
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
)

// A view is a listing as one ticket sees it, without the tickets ahead that have since been found gone.
//
// An old view is safe to use, because no ticket can come in ahead of another. It may show tickets
// that have gone, but it never lacks one that is ahead.
type view struct {
	*znodes.Listing
	own      znodes.Ticket
	ahead    []znodes.Ticket // that own waits for, in order; views share the array, so nobody writes to it
	stranger string          // the name of a later ticket of an incompatible recipe, if there is one
}

// newView fails if own is gone, or if a ticket of an incompatible recipe came before it.
func newView(l *znodes.Listing, own znodes.Ticket) (view, error) {
	v := view{Listing: l, own: own}
	if !v.has(own) {
		return view{}, client.ErrNodeDeleted
	}
	v.ahead = l.Obstacles[:v.obstaclesBefore(own)]
	if len(l.Strangers) > 0 {
		first := l.Strangers[0]
		if first.Compare(own) < 0 {
			return view{}, znodes.Incompatible(first.Name)
		}
		v.stranger = first.Name
	}
	return v, nil
}

func (v view) has(t znodes.Ticket) bool {
	_, found := slices.BinarySearchFunc(v.Tickets, t, znodes.Ticket.Compare)
	return found
}

// obstaclesBefore returns how many of the listing's obstacles come before t.
func (v view) obstaclesBefore(t znodes.Ticket) int {
	n, _ := slices.BinarySearchFunc(v.Obstacles, t, znodes.Ticket.Compare)
	return n
}

// needsNoListing reports whether the view can be updated just by finding out which of the tickets
// ahead have gone. Only a listing shows that a ticket has replaced another, or that a stranger has left.
func (v view) needsNoListing() bool {
	return v.Listing != nil && v.stranger == "" && !slices.ContainsFunc(v.ahead, znodes.Ticket.MayBeReplaced)
}

// passTo returns the view for a later ticket. It fails if the listing is older than that ticket.
func (v view) passTo(later znodes.Ticket) (_ view, ok bool) {
	if v.Listing == nil || later.Compare(v.own) < 0 || !v.has(later) {
		return view{}, false
	}
	between := v.Obstacles[v.obstaclesBefore(v.own):v.obstaclesBefore(later)]
	v.own = later
	v.ahead = slices.Concat(v.ahead, between)
	return v, true
}

// besideSemaphore reports whether the path has a directory in which a semaphore may keep permits.
func (v view) besideSemaphore() bool { return slices.Contains(v.Others, znodes.PermitsDir) }
