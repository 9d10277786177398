package owned

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnEndedNodeNeverStandsAgain(t *testing.T) {
	for from, moves := range transitions {
		for e, to := range moves {
			assert.False(t, from != creating && !from.stands() && to.stands(), "state %d, event %d", from, e)
		}
	}
}

// Whatever has happened to a node, its user's release must lead to its end.
func TestEveryNodeThatAUserHasCanBeReleased(t *testing.T) {
	for _, from := range []state{live, releasing, missing, lost, deleted} {
		to := transitions[from][released]
		if to == deleting {
			to = transitions[to][removed]
		}
		assert.Equal(t, gone, to, "state %d", from)
	}
}
