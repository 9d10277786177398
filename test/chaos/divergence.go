package main

import (
	"context"
	"fmt"
)

// checkServersAgree names the servers that ZooKeeper has left with wrong data. No guarantee holds on
// such a server, and its clients' troubles look just like faults of the library.
func (r *run) checkServersAgree(ctx context.Context) error {
	ctx, cancel := r.withTimeout(ctx, patience)
	defer cancel()
	var diverged []string
	for _, s := range r.servers {
		mismatches, _ := s.digestMismatches(ctx) // A server that is down has nothing to tell.
		if mismatches > 0 {
			diverged = append(diverged, fmt.Sprintf("%s reports %d digest mismatches", s.Addr(), mismatches))
		}
	}
	if len(diverged) == 0 {
		return nil
	}
	return fmt.Errorf("ZooKeeper's servers may have different data: %w", listed(diverged))
}
