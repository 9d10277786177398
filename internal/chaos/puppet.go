package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/javaenv"
	"github.com/zkdocent/docent/lock"
)

// A puppet is a second process of this program, there to be paused while it holds
// the fenced mutex. It answers each line of its input with one line.
type puppet struct {
	process         *javaenv.Process
	orders, answers *os.File
	reader          *bufio.Reader
}

// puppetVariable has the connect string and the session timeout, in the puppet alone.
const puppetVariable = "DOCENT_CHAOS_PUPPET"

const (
	orderHold   = "hold"   // take the lock, and keep writing under it
	orderReport = "report" // try one more write, and let go

	answerHolding = "holding"
	answerNoLuck  = "not granted in time"
	answerFenced  = "fenced"
)

func (r *run) startPuppet() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	group, err := javaenv.NewGroup() // ends the puppet with this process, even while it is paused
	if err != nil {
		return err
	}
	r.closers = append(r.closers, group.Close)
	stdin, orders, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	answers, stdout, err := os.Pipe()
	if err != nil {
		return errors.Join(err, orders.Close())
	}
	defer stdout.Close()
	r.closers = append(r.closers, func() { _, _ = orders.Close(), answers.Close() })

	cmd := exec.Command(self) //nolint:gosec // this very program
	cmd.Env = append(os.Environ(), "GORACE=halt_on_error=1", fmt.Sprintf("%s=%s %d", puppetVariable, r.cluster.ConnectString()+r.chroot, r.timeout))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, os.Stderr
	process, err := group.Start(cmd)
	if err != nil {
		return err
	}
	r.closers = append(r.closers, process.Kill)
	r.puppet = &puppet{process, orders, answers, bufio.NewReader(answers)}
	return nil
}

// pauseHolder stops the puppet for longer than its session timeout. The order to
// report is waiting when it resumes, so it races with the puppet's timers.
func pauseHolder(ctx context.Context, r *run, f fault) error {
	p := r.puppet
	if p == nil {
		return errMissed
	}
	switch answer, err := p.ask(orderHold, func() error { return nil }); {
	case err != nil:
		return err
	case answer == answerNoLuck:
		return errMissed
	case answer != answerHolding:
		return errors.New(answer)
	}
	if err := p.process.Freeze(); err != nil {
		return err
	}
	if !sleep(ctx, f.lasts) {
		return ctx.Err()
	}
	answer, err := p.ask(orderReport, p.process.Thaw)
	if err == nil && answer != answerFenced {
		err = errors.New(answer)
	}
	return err
}

func (p *puppet) ask(order string, then func() error) (string, error) {
	_, err := fmt.Fprintln(p.orders, order)
	if err = errors.Join(err, then(), p.answers.SetReadDeadline(time.Now().Add(patience))); err != nil {
		return "", err
	}
	answer, _, err := p.reader.ReadLine()
	if err != nil {
		return "", fmt.Errorf("the holder's process does not answer %q: %w", order, err)
	}
	return string(answer), nil
}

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
	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); {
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
	sleep(hold.Context(), 20*time.Millisecond)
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
