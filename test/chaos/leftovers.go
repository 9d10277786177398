package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
)

// keep says that a node, and so its ancestors, may stay when the workloads have ended.
func (r *run) keep(node string) {
	for ; node != "/"; node = path.Dir(node) {
		r.kept.Store(node, true)
	}
}

// checkLeftovers waits until the servers and the open clients are as before the workloads.
func (r *run) checkLeftovers(ctx context.Context, idle map[string]int) error {
	ctx, cancel := r.withTimeout(ctx, 3*patience)
	defer cancel()
	err := errors.Join(
		r.eventually(ctx, "znodes are left", r.leftoverNodes),
		r.checkBadges(ctx),
		r.eventually(ctx, "watches are left", r.leftoverWatches),
		r.eventually(ctx, "goroutines are left in open clients", func(context.Context) error { return r.leftoverGoroutines(idle) }),
	)
	if err != nil {
		return errors.Join(err, r.writeState(r.life))
	}
	return nil
}

func (r *run) leftoverNodes(ctx context.Context) error {
	var leftovers []string
	err := r.walk(ctx, "/", func(node string, _ client.Stat) {
		if _, kept := r.kept.Load(node); !kept && node != "/" {
			leftovers = append(leftovers, node)
		}
	})
	return errors.Join(err, listed(leftovers))
}

func (r *run) walk(ctx context.Context, node string, visit func(string, client.Stat)) error {
	names, stat, err := r.operator.Children(ctx, node)
	if err != nil {
		return errs.Ignore(err, client.ErrNoNode)
	}
	visit(node, stat)
	for _, name := range names {
		if err := r.walk(ctx, path.Join(node, name), visit); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) leftoverWatches(ctx context.Context) error {
	var leftovers []string
	for _, s := range r.servers {
		n, err := s.Watches(ctx)
		if err != nil {
			return err
		}
		if n > 0 {
			leftovers = append(leftovers, fmt.Sprintf("%d on %s", n, s.Addr()))
		}
	}
	return listed(leftovers)
}

const (
	module       = "github.com/zkdocent/docent/"
	zktestPrefix = module + "zktest."
)

func (r *run) leftoverGoroutines(idle map[string]int) error {
	var leftovers []string
	for function, n := range libraryGoroutines() {
		if n > idle[function] {
			leftovers = append(leftovers, fmt.Sprintf("%d in %s, from %d", n, function, idle[function]))
		}
	}
	return listed(leftovers)
}

// libraryGoroutines counts the goroutines of Docent and its driver, each by its
// outermost function there.
func libraryGoroutines() map[string]int {
	records := make([]runtime.StackRecord, runtime.NumGoroutine())
	n, ok := runtime.GoroutineProfile(records)
	for ; !ok; n, ok = runtime.GoroutineProfile(records) {
		records = make([]runtime.StackRecord, 2*n)
	}
	counts := make(map[string]int)
	for _, record := range records[:n] {
		var outermost string
		frames, more := runtime.CallersFrames(record.Stack()), true
		for more {
			var frame runtime.Frame
			if frame, more = frames.Next(); inLibrary(frame.Function) {
				outermost = frame.Function
			}
		}
		if outermost != "" {
			counts[outermost]++
		}
	}
	return counts
}

func inLibrary(function string) bool {
	in := func(prefix string) bool { return strings.HasPrefix(function, prefix) }
	// The import path of this suite is under zktest's too.
	return in("github.com/go-zookeeper/zk.") || in(module) && !in(module+"zktest")
}

// writeState saves the tree and the goroutines, which explain a hang or a leak.
func (r *run) writeState(ctx context.Context) error {
	ctx, cancel := r.withTimeout(ctx, patience/2)
	defer cancel()
	file, err := os.Create(filepath.Join(r.dir, "state.txt"))
	if err != nil {
		return err
	}
	err = r.walk(ctx, "/", func(node string, stat client.Stat) {
		fmt.Fprintf(file, "%s czxid=%#x version=%d children=%d/%d owner=%#x\n", node, stat.Czxid, stat.Version, stat.NumChildren, stat.ChildVersion, stat.EphemeralOwner)
	})
	return errors.Join(err, pprof.Lookup("goroutine").WriteTo(file, 1), file.Close())
}
