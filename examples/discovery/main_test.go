package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/zkdocent/docent/examples/internal/stage"

	"github.com/zkdocent/docent/internal/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestStory(t *testing.T) {
	out := stage.Rehearse(t, run)
	assert.Equal(t, `A starts; B has 0 instances
A has found b1
http://B/ is answered by [b1]
b2 starts in another zone
b3 starts
http://B/ is answered by [b1 b3]
b1 stops
http://B/ is answered by [b3]
b3 stops, which leaves A's zone empty
http://B/ is answered by [b2]
`, out)
}
