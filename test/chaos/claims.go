package main

import (
	"fmt"
	"slices"
	"sync"

	"github.com/zkdocent/docent/queue"
)

// A claimBook has the claims on one queue that may still last.
type claimBook struct {
	mu    sync.Mutex
	items []*queue.Item
}

// enter records a delivery, and asks every other claim whether it still lasts. It
// asks the new one last, since that may have been lost before it was entered.
func (b *claimBook) enter(item *queue.Item) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.items = slices.DeleteFunc(b.items, func(other *queue.Item) bool { return other.Err() != nil })
	for _, other := range b.items {
		if slices.Equal(other.Data, item.Data) && item.Err() == nil {
			return fmt.Errorf("item %s is claimed twice at once, as attempts %d and %d", item.Data, other.Attempts, item.Attempts)
		}
	}
	b.items = append(b.items, item)
	return nil
}
