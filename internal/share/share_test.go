package share

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTableKeepsAValueWhileItIsInUse(t *testing.T) {
	var table Table
	scope := table.Scope(nil)
	first, others, leaveFirst := Join[int](scope, "a")
	assert.Zero(t, others)
	second, others, leaveSecond := Join[int](scope, "a")
	assert.Equal(t, 1, others)
	assert.Same(t, first, second)
	leaveFirst()
	assert.Len(t, table.joined, 1)
	leaveSecond()
	assert.Nil(t, table.joined)
}

func TestCallersShareOnlyAReadThatBeganAfterThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		scope := new(Table).Scope(nil)
		var callers sync.WaitGroup
		answers := make(chan int)
		expect := func(want int) {
			callers.Go(func() {
				got, err := Read(t.Context(), scope, "a", func() (int, error) { return <-answers, nil })
				assert.NoError(t, err)
				assert.Equal(t, want, got)
			})
			synctest.Wait()
		}
		expect(1)
		for range 10 {
			expect(2)
		}
		answers <- 1
		answers <- 2
		callers.Wait()
	})
}

func TestCallerThatLeavesFailsNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		scope := new(Table).Scope(nil)
		answers, results := make(chan int), make(chan error, 3)
		impatient, cancel := context.WithCancel(t.Context())
		for _, ctx := range []context.Context{t.Context(), impatient, t.Context()} {
			go func() {
				_, err := Read(ctx, scope, "a", func() (int, error) {
					select {
					case answer := <-answers:
						return answer, nil
					case <-ctx.Done():
						return 0, ctx.Err()
					}
				})
				results <- err
			}()
			synctest.Wait()
		}
		answers <- 1
		require.NoError(t, <-results)
		synctest.Wait() // the impatient one is reading for both
		cancel()
		require.ErrorIs(t, <-results, context.Canceled)
		answers <- 2
		require.NoError(t, <-results)
	})
}

func TestKeepSharesAValueWithinAScopeUntilItIsUnreachable(t *testing.T) {
	var table Table
	create := func() *[4]int { return new([4]int) }
	first := Keep(table.Scope("one"), "a", create)
	assert.Same(t, first, Keep(table.Scope("one"), "a", create))
	assert.NotSame(t, first, Keep(table.Scope("two"), "a", create))
	assert.NotSame(t, first, Keep(new(Table).Scope("one"), "a", create))

	isEmpty := func() bool {
		runtime.GC()
		for range table.kept.Range {
			return false
		}
		return true
	}
	assert.Eventually(t, isEmpty, time.Minute, time.Millisecond)
}
