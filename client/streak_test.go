package client

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStreakEndsWhereNumbersRepeat(t *testing.T) {
	assert.True(t, (&streak{number: 7}).leadsTo(8))
	assert.False(t, (&streak{number: 7}).leadsTo(9))
	assert.False(t, (&streak{number: math.MaxInt32 - 1}).leadsTo(math.MaxInt32))
}
