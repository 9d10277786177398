package shard

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/recipes"
)

const (
	// The errors of one worker share errorBudget bytes, so that its node fits in a request even if all fail.
	longestError = 512
	errorBudget  = 64 << 10

	// failurePause is the least time between two writes of a worker's failures, which every observer reads.
	failurePause = time.Second
)

// A failure says that a shard's function has not recovered from its last error.
type failure struct {
	Shard int    `json:"shard"`
	Token int64  `json:"token"` // It counts only while that is the owner's.
	Count int    `json:"count"`
	Error string `json:"error"`
}

// decodeFailures returns none if the data is damaged. Its worker then replaces it.
func decodeFailures(data []byte) (list []failure) {
	if json.Unmarshal(data, &list) != nil {
		return nil
	}
	return list
}

// A failureBoard has the failures of one worker. They share one node, since a node for each could fill
// the session that has the shards' tickets.
type failureBoard struct {
	changed chans.Bell

	mu      sync.Mutex
	byShard map[int]failure
}

func newFailureBoard() *failureBoard {
	return &failureBoard{changed: chans.NewBell(), byShard: make(map[int]failure)}
}

func (b *failureBoard) post(s Shard, count int, err error) {
	text, _, _ := strings.Cut(fmt.Sprint(err), "\n") // The log has the rest, such as the stack of a panic.
	b.mu.Lock()
	defer b.mu.Unlock()
	b.byShard[s.Index] = failure{Shard: s.Index, Token: s.Token, Count: count, Error: text}
	b.changed.Ring()
}

func (b *failureBoard) clear(s Shard) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byShard[s.Index].Token == s.Token {
		delete(b.byShard, s.Index)
		b.changed.Ring()
	}
}

func (b *failureBoard) list() []failure {
	b.mu.Lock()
	defer b.mu.Unlock()
	list := slices.SortedFunc(maps.Values(b.byShard), func(a, b failure) int { return cmp.Compare(a.Shard, b.Shard) })
	for i, f := range list {
		size := min(len(f.Error), longestError, errorBudget/len(list))
		list[i].Error = strings.ToValidUTF8(f.Error[:size], "")
	}
	return list
}

// publishFailures keeps the board in a node while it has any failure, until ctx ends. If the servers
// refuse that node, the Presence logs it and the work goes on.
func (w *Worker) publishFailures(ctx context.Context, board *failureBoard) {
	var node *recipes.Presence
	remove := func() {
		if node != nil {
			_ = node.Close()
			node = nil
		}
	}
	defer remove()
	for {
		select {
		case <-board.changed:
		case <-ctx.Done():
			return
		}
		pause, cancel := context.WithTimeout(ctx, failurePause)
		switch list := board.list(); {
		case len(list) == 0:
			remove()
		case node == nil:
			node, _ = recipes.NewPresence(w.client, w.layout.failuresOf(w.id), encode(list))
		default:
			_ = node.Set(pause, encode(list)) // If this takes longer, it goes on in the background.
		}
		<-pause.Done()
		cancel()
	}
}
