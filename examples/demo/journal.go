package main

import (
	"fmt"
	"io"
	"log"
	"sync"
	"time"
)

// A journal prints the turns, and refuses one that breaks a guarantee.
type journal struct {
	out     *log.Logger
	started time.Time

	mu     sync.Mutex
	holder *actor
	turns  int
	token  int64
}

func newJournal(out io.Writer) *journal {
	return &journal{out: log.New(out, "", 0), started: time.Now()}
}

func (j *journal) say(format string, args ...any) {
	j.out.Printf("%5.1fs  %s", time.Since(j.started).Seconds(), fmt.Sprintf(format, args...))
}

func (j *journal) begin(a *actor, token int64) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.turns++
	switch {
	case j.holder != nil:
		return fmt.Errorf("%v began before %v had stopped", a, j.holder)
	case a.number != j.turns:
		return fmt.Errorf("%v got turn %d", a, j.turns)
	case token <= j.token:
		return fmt.Errorf("token %d came after %d", token, j.token)
	}
	j.holder, j.token = a, token
	j.say("%v holds the lock, token %d", a, token)
	return nil
}

func (j *journal) end() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.holder = nil
}
