package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/zkdocent/docent/client"
)

// A task is the part of a subcommand that needs ZooKeeper.
type task func(context.Context, *client.Client) error

// connected runs do with a client. A signal ends its context, so that the session
// is closed and its nodes go at once.
func (a *app) connected(ctx context.Context, do task) error {
	return a.untilInterrupted(ctx, func(ctx context.Context) error {
		c, err := a.connect(ctx)
		if err != nil {
			return err
		}
		defer c.Close()
		return do(ctx, c)
	})
}

// untilInterrupted ends do's context on a signal, which then gives the exit status.
func (a *app) untilInterrupted(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	interrupts := notifyInterrupts()
	defer signal.Stop(interrupts)
	go func() {
		select {
		case sig := <-interrupts:
			cancel(&exitError{status: exitSignal + int(sig.(syscall.Signal))})
		case <-ctx.Done():
		}
	}()
	a.stdout = resultWriter{os.Stdout, ctx.Done()}

	err := do(ctx)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) && !errors.Is(err, client.ErrOutcomeUnknown) {
		return context.Cause(ctx)
	}
	return err
}

// briefly is connected, for a task that waits for no one.
func (a *app) briefly(ctx context.Context, do task) error {
	return a.connected(ctx, func(ctx context.Context, c *client.Client) error {
		ctx, cancel := a.limit(ctx)
		defer cancel()
		return do(ctx, c)
	})
}

// limit applies --timeout.
func (a *app) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, a.timeout)
}

// notifyInterrupts leaves alone what nohup or a shell has set to be ignored.
func notifyInterrupts() chan os.Signal {
	interrupts := make(chan os.Signal, 8)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(sig) {
			signal.Notify(interrupts, sig)
		}
	}
	return interrupts
}

// untilSignal is for commands whose normal end is a signal.
func untilSignal(err error) error {
	if exit := new(exitError); errors.As(err, &exit) && exit.status > exitSignal {
		return nil
	}
	return err
}
