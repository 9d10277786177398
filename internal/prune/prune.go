// Package prune deletes many nodes whose paths are known, for DeleteTree and for the command.
package prune

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// stepSize is how many nodes one transaction deletes.
const stepSize = 1000

// A Pruner deletes nodes, and counts them.
type Pruner struct {
	Caller session.Caller
	// OnStep, if it is not nil, learns how many more of the paths have been dealt with.
	OnStep func(paths int)
	// Begun says that a node has been deleted, or may have been.
	Begun bool
}

// Delete deletes the nodes in order, so children must come before their parents. A node that is gone
// already is no error. It returns the nodes that have stayed because they have other children,
// also beside an error.
func (p *Pruner) Delete(ctx context.Context, paths []string) (notEmpty []string, _ error) {
	for len(paths) > 0 {
		step := p.nextStep(paths)
		var stayed []string
		err := p.Caller.Resending().Do(ctx, func(l *session.Link) (err error) {
			stayed, err = p.deleteStep(ctx, l.Conn, step)
			return err
		})
		if err != nil {
			return notEmpty, err
		}
		notEmpty = append(notEmpty, stayed...)
		paths = paths[len(step):]
		if p.OnStep != nil {
			p.OnStep(len(step))
		}
	}
	return notEmpty, nil
}

func (p *Pruner) nextStep(paths []string) (step []wire.Request) {
	config := p.Caller.Config()
	room := config.MaxRequestSize / 4
	for _, path := range paths[:min(stepSize, len(paths))] {
		step = append(step, wire.Request{Op: wire.Delete, Path: path, Version: wire.AnyVersion})
		room -= len(config.Root) + len(path)
		if room <= 0 {
			break
		}
	}
	return step
}

// deleteStep first tries one transaction. If any node stands in the way of that, it sends a request for each.
func (p *Pruner) deleteStep(ctx context.Context, conn *wire.Conn, step []wire.Request) (notEmpty []string, failure error) {
	if len(step) > 1 {
		_, err := conn.Send(wire.Request{Op: wire.Multi, Ops: step}).Wait(ctx)
		p.note(err)
		if !errors.As(err, new(*wire.MultiError)) && !errors.Is(err, wire.ErrTooLarge) {
			return nil, err
		}
	}
	for i, call := range conn.SendAll(step...) {
		_, err := call.Wait(ctx)
		p.note(err)
		if errors.Is(err, wire.ErrNotEmpty) {
			notEmpty = append(notEmpty, step[i].Path)
		} else if failure == nil && err != nil && !errors.Is(err, wire.ErrNoNode) {
			failure = fmt.Errorf("delete %q: %w", step[i].Path, err)
		}
	}
	return notEmpty, failure
}

func (p *Pruner) note(outcome error) {
	if outcome == nil || wire.InDoubt.Covers(outcome) {
		p.Begun = true
	}
}
