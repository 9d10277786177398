package line

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
)

func TestViewHasThoseAheadByNumberInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		var tickets []znodes.Ticket
		names := []string{"0", "config"}
		for i := range 1 + random.IntN(10) {
			kind := []znodes.Kind{znodes.KindRead, znodes.KindWrite}[random.IntN(2)]
			tickets = append(tickets, znodes.Ticket{Name: fmt.Sprintf("%x-%s%010d", random.Int(), kind, i), Kind: kind, Number: int64(i)})
			names = append(names, tickets[i].Name)
		}
		random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		own := tickets[random.IntN(len(tickets))]

		var want []znodes.Ticket
		for i := range own.Number {
			if own.Kind == znodes.KindWrite || tickets[i].Kind == znodes.KindWrite {
				want = append(want, tickets[i])
			}
		}
		v, err := newView(znodes.Rule{Takes: own.Kind, Exclusive: []znodes.Kind{znodes.KindWrite}, Shared: []znodes.Kind{znodes.KindRead}}.Read(names), own)
		require.NoError(t, err)
		require.Equal(t, want, append([]znodes.Ticket(nil), v.ahead...))
	}
}

func TestLookRefuses(t *testing.T) {
	rule := znodes.Rule{Takes: znodes.KindLock}
	for _, own := range []string{"a-lock-2147483647", "a-lock--2147483648", "a-lock--000000001"} {
		_, err := rule.OwnTicket(own)
		require.ErrorIs(t, err, znodes.ErrSequenceExhausted)
	}
	_, err := newView(rule.Read([]string{"b-lock-0000000002"}), znodes.Ticket{Name: "a-lock-0000000001", Kind: znodes.KindLock, Number: 1})
	require.ErrorIs(t, err, client.ErrNodeDeleted)
}

func TestViewPassesOnlyToALaterTicketOfItsListing(t *testing.T) {
	l := znodes.Rule{Takes: znodes.KindLock}.Read([]string{"a-lock-0000000001", "b-lock-0000000002", "c-lock-0000000003", "d-lock-0000000004"})
	a, b, c, d := l.Tickets[0], l.Tickets[1], l.Tickets[2], l.Tickets[3]
	v, err := newView(l, c)
	require.NoError(t, err)
	v.ahead = v.ahead[1:] // a has gone

	next, ok := v.passTo(d)
	require.True(t, ok)
	assert.Equal(t, []znodes.Ticket{b, c}, next.ahead)
	for _, other := range []znodes.Ticket{a, {Name: "e-lock-0000000005", Kind: znodes.KindLock, Number: 5}, {Name: "reborn-lock-0000000004", Kind: znodes.KindLock, Number: 4}} {
		_, ok := v.passTo(other)
		assert.False(t, ok, other.Name)
	}
}
