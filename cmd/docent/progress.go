package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A progress counts long work on one line of a terminal, and wipes that at the end.
type progress struct {
	done atomic.Int64
	stop func() // call it before anything else is printed
}

// startProgress takes a total of 0 for one that is not known. Short work shows nothing.
func (a *app) startProgress(what string, total int) *progress {
	p := &progress{stop: func() {}}
	if a.quiet || a.verbose || !hasMode(os.Stderr, os.ModeCharDevice) {
		return p
	}
	stopped := make(chan struct{})
	var painter sync.WaitGroup
	painter.Go(func() {
		ticks := time.NewTicker(250 * time.Millisecond)
		defer ticks.Stop()
		line := ""
		for {
			select {
			case <-ticks.C:
				line = fmt.Sprintf("%s: %d", what, p.done.Load())
				if total > 0 {
					line += fmt.Sprint(" of ", total)
				}
				fmt.Fprint(a.stderr, "\r"+line)
			case <-stopped:
				if line != "" {
					fmt.Fprint(a.stderr, "\r"+strings.Repeat(" ", len(line))+"\r")
					a.stderr.flush()
				}
				return
			}
		}
	})
	p.stop = func() {
		close(stopped)
		painter.Wait()
	}
	return p
}

func (p *progress) add(n int) { p.done.Add(int64(n)) }
