package main

import (
	"bytes"
	"context"
	"io"
	"time"
)

// outputPatience is how long a blocked stream can put off the exit.
const outputPatience = time.Second

// interruptible is for I/O on a standard stream, which cannot be cancelled. If ctx
// ends first, the call is left to the exit that follows.
func interruptible(ctx context.Context, call func() error) error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A resultWriter waits for a slow reader for any time, unless a signal has come.
type resultWriter struct {
	to        io.Writer
	signalled <-chan struct{}
}

func (w resultWriter) Write(p []byte) (int, error) {
	data, done := bytes.Clone(p), make(chan error, 1) // the write may outlast this call
	go func() {
		_, err := w.to.Write(data)
		done <- err
	}()
	var err error
	select {
	case err = <-done:
	case <-w.signalled:
		select { // the result of a write that has been applied is worth a short wait
		case err = <-done:
		case <-time.After(outputPatience):
			err = context.Canceled
		}
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// A spool passes messages on in order, and never makes their sender wait. It
// drops those for which it has no room.
type spool struct {
	to   io.Writer
	jobs chan func()
}

// newSpool starts a goroutine that lasts until the exit.
func newSpool(to io.Writer) *spool {
	s := &spool{to, make(chan func(), 1<<14)}
	go func() {
		for job := range s.jobs {
			job()
		}
	}()
	return s
}

func (s *spool) Write(p []byte) (int, error) {
	message := bytes.Clone(p)
	select {
	case s.jobs <- func() { _, _ = s.to.Write(message) }: // there is nowhere else to report an error
	default:
	}
	return len(p), nil
}

// flush waits briefly for the messages so far. A blocked one is left to the exit.
func (s *spool) flush() {
	ctx, cancel := context.WithTimeout(context.Background(), outputPatience)
	defer cancel()
	_ = interruptible(ctx, func() error {
		done := make(chan struct{})
		s.jobs <- func() { close(done) }
		<-done
		return nil
	})
}
