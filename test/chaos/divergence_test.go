package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
)

type divergedServer struct{ memoryCluster }

func (divergedServer) digestMismatches(context.Context) (int, error) { return 7, nil }

func TestNamesAServerWithWrongData(t *testing.T) {
	t.Parallel()
	r := &run{tempo: 1, servers: []server{memoryCluster{}}}
	assert.NoError(t, r.checkServersAgree(t.Context()))

	r.servers = append(r.servers, divergedServer{})
	assert.ErrorContains(t, r.checkServersAgree(t.Context()), "memory:2181 reports 7 digest mismatches")
}
