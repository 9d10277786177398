package lock

import (
	"context"
	"path"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
)

// anyLockRule reads the line of a mutex or of a read-write lock.
var anyLockRule = recipes.Rule{
	Takes:       recipes.KindLock,
	Exclusive:   []recipes.Kind{recipes.KindWrite, recipes.KindKazooLock},
	Shared:      []recipes.Kind{recipes.KindSharedLock, recipes.KindRead, recipes.KindKazooRead},
	Replaceable: []recipes.Kind{recipes.KindWrite},
}

// Contenders returns who holds and who waits at dir, be it a mutex, a read-write
// lock or a semaphore. Curator's semaphore states no limit, so while someone
// waits there, the newest permit is taken to be that waiter's.
func Contenders(ctx context.Context, c *client.Client, dir string) ([]Contender, error) {
	contenders, err := recipes.NewLine(c, dir, anyLockRule).Contenders(ctx)
	if err != nil || len(contenders) > 0 {
		return contenders, err
	}
	permits, err := permitsOf(c, dir).Contenders(ctx)
	if err != nil || len(permits) == 0 {
		return nil, err
	}
	for _, permit := range permits {
		if limit := statedLimit(permit.Path); limit != 0 {
			return NewSemaphore(c, dir, limit).Contenders(ctx)
		}
	}
	waiters, err := New(c, path.Join(dir, gateDir)).Contenders(ctx)
	if err != nil {
		return nil, err
	}
	return NewSemaphore(c, dir, max(len(permits)-min(len(waiters), 1), 1)).Contenders(ctx)
}
