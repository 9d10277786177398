package session

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALookupKeepsTheOrderOfKnownAddresses(t *testing.T) {
	s := &server{port: "2181"}
	r := &resolver{servers: []*server{s}}
	ips := []string{"192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4"}
	for range 20 {
		lookup{server: s, ips: ips}.apply()
		r.move("192.0.2.1:2181", toBack)
		r.move("192.0.2.2:2181", toFront)
		order := slices.Clone(s.addresses)
		lookup{server: s, ips: ips}.apply()
		require.Equal(t, order, s.addresses)
	}
	lookup{server: s, ips: []string{"192.0.2.1", "192.0.2.5"}}.apply()
	assert.Equal(t, []string{"192.0.2.5:2181", "192.0.2.1:2181"}, s.addresses)
}
