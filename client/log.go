package client

import (
	"context"
	"log/slog"
	"time"
)

const (
	maxPendingRecords = 1 << 10

	// logWait is how long a message waits for a handler that was keeping up. So a log
	// stays in step with the program, unless its writer blocks.
	logWait = 50 * time.Millisecond

	// logFlushWait is how long Close waits for the log.
	logFlushWait = time.Second
)

// A spooledHandler calls the user's handler on another goroutine, because a client that is
// stuck in its log would stop renewing its lease and reconnecting.
type spooledHandler struct {
	slog.Handler
	spool *spool[logRecord] // shared with the handlers that are derived from this one
}

type logRecord struct {
	handler slog.Handler
	ctx     context.Context
	record  slog.Record
}

func newSpooledHandler(handler slog.Handler) spooledHandler {
	return spooledHandler{handler, &spool[logRecord]{limit: maxPendingRecords, deliver: func(batch []logRecord, dropped int) {
		for _, r := range batch {
			_ = r.handler.Handle(r.ctx, r.record) // slog.Logger ignores a handler's error too.
		}
		if dropped > 0 {
			slog.New(handler).Warn("a ZooKeeper client's log is too slow, so messages were dropped", "count", dropped)
		}
	}}}
}

func (h spooledHandler) Handle(ctx context.Context, record slog.Record) error {
	if written := h.spool.add(logRecord{h.Handler, ctx, record.Clone()}, false); written != nil {
		waitAtMost(written, logWait)
	}
	return nil
}

func (h spooledHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return spooledHandler{h.Handler.WithAttrs(attrs), h.spool}
}

func (h spooledHandler) WithGroup(name string) slog.Handler {
	return spooledHandler{h.Handler.WithGroup(name), h.spool}
}

func (h spooledHandler) flush() { waitAtMost(h.spool.flushed(), logFlushWait) }

func waitAtMost(done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-time.After(limit):
	}
}
