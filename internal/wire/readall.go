package wire

import (
	"context"
	"errors"
)

// mostBatches bounds the calls that one ReadAll has under way.
const mostBatches = 1024

// ReadAll sends n reads in order, as fast as the window allows, and passes each one's outcome
// to answer in that order. Neighbours that are unwatched Gets, or unwatched Children, share
// a multi-read if the server has that. A listing may therefore come without its stat.
//
// It returns an error if ctx ends or a read fails as [Unserved]. Then the reads
// that have had no answer leave no watch.
func (c *Conn) ReadAll(ctx context.Context, n int, request func(i int) Request, answer func(i int, reply Reply, err error)) error {
	var calls []*Call // These are unanswered, and the oldest is first.
	defer func() {
		Withdraw(calls)
		for _, call := range calls {
			call.watch.Stop()
		}
	}()
	sent, answered := 0, 0
	for answered < n {
		// A batch is sized when it can be sent, so that it knows of the replies so far.
		for sent < n && len(calls) < mostBatches && (len(calls) == 0 || !c.isWaiting(calls[len(calls)-1])) {
			call := c.newBatch(sent, n, request)
			c.submit([]*Call{call}, Ordinary)
			calls = append(calls, call)
			sent += call.reads()
			if len(calls)%headStart == 0 {
				c.flush()
			}
		}
		c.flush()

		call := calls[0]
		reply, err := call.Wait(ctx)
		if Unserved.Covers(err) || ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			// Any other error is the server's answer about the nodes.
			return err
		}
		for i := range call.reads() {
			if call.batch > 0 && err == nil {
				answer(answered, call.parts[i].Reply, call.parts[i].err)
			} else {
				answer(answered, reply, err)
			}
			answered++
		}
		calls[0] = nil
		calls = calls[1:]
	}
	return nil
}

func (c *Conn) isWaiting(call *Call) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return call.flight != nil && call.flight.element != nil
}

// newBatch returns a call for the request at from, and for as many after it as can share it.
func (c *Conn) newBatch(from, end int, request func(int) Request) *Call {
	first := request(from)
	kind := first.readKind()
	if kind == notARead || !c.features.multiRead {
		return c.newCall(first)
	}
	c.mu.Lock()
	most := min(c.readsPerRequest(kind), end-from)
	c.mu.Unlock()

	var paths []string
	size := 0
	for i := range most {
		req := c.config.resolve(request(from + i))
		size += partHeaderSize + req.fieldsSize()
		if req.Op != first.Op || req.Watch || size > c.config.MaxRequestSize/2 {
			break
		}
		paths = append(paths, req.Path)
	}
	if len(paths) < 2 {
		return c.newCall(first)
	}
	return c.newMultiRead(kind, paths)
}
