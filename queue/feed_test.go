package queue

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// A lost race would take a lone consumer out of order.
func TestAConsumersOwnAcknowledgementIsNoLostRace(t *testing.T) {
	f := newFeed(store{})
	own, other := &entry{}, &entry{}
	f.noteDelivery(&Item{entry: own})
	for _, e := range []*entry{own, other} {
		f.noteClaimOf(e, false)
		assert.False(t, f.wentToAnother(e))
		f.backlog.set(e, gone)
	}
	assert.False(t, f.wentToAnother(own))
	assert.True(t, f.wentToAnother(other))
}
