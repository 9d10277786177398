package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/lock"
)

// serveIfPuppet does not return in the puppet.
func serveIfPuppet() {
	settings, ok := os.LookupEnv(puppetVariable)
	if !ok {
		return
	}
	if err := servePuppet(settings); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	os.Exit(0)
}

func servePuppet(settings string) error {
	var connect string
	var timeout time.Duration
	if _, err := fmt.Sscan(settings, &connect, &timeout); err != nil {
		return err
	}
	c, err := client.New(connect, client.WithSessionTimeout(timeout), client.WithLogger(nil))
	if err != nil {
		return err
	}
	defer c.Close()
	orders := bufio.NewScanner(os.Stdin)
	for orders.Scan() {
		ctx, cancel := context.WithTimeout(context.Background(), 2*timeout)
		hold, err := lock.New(c, fencedMutexPath).Acquire(ctx)
		cancel()
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			fmt.Println(answerNoLuck)
		case err != nil:
			return err
		default:
			if err := holdThroughPause(c, hold, orders); err != nil {
				return err
			}
			fmt.Println(answerFenced)
		}
	}
	return nil
}

func holdThroughPause(c *client.Client, hold *lock.Hold, orders *bufio.Scanner) error {
	ctx := context.Background()
	var writer sync.WaitGroup
	defer writer.Wait()
	defer hold.Release()
	writer.Go(func() {
		for hold.Err() == nil {
			_ = guardedWrite(ctx, c, fencedMutexPath, hold) // the log shows what became of it
		}
	})
	chans.Sleep(hold.Context(), 20*time.Millisecond)
	fmt.Println(answerHolding)
	orders.Scan()
	if hold.Err() == nil {
		return fmt.Errorf("the hold of token %d has outlived a pause longer than its session timeout", hold.Token())
	}
	if err := guardedWrite(ctx, c, fencedMutexPath, hold); !errors.Is(err, lock.ErrLost) {
		return errors.Join(fmt.Errorf("a guarded write of token %d was not refused after the pause", hold.Token()), err)
	}
	return nil
}
