package testkit

import (
	"bytes"
	"log/slog"
	"sync"

	"github.com/zkdocent/docent/client"
)

// A Log keeps what is logged to it.
// A client writes its log in the background, so a test must wait for a line.
type Log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

// Option makes a client log here, from the given level up.
func (l *Log) Option(level slog.Level) client.Option {
	return client.WithLogger(slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: level})))
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
