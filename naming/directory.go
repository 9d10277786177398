package naming

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
)

// A directory follows the children of one node, for a Service or a Roster.
type directory[T child] struct {
	client *client.Client
	path   string
	mirror *recipes.Mirror
	loaded chan struct{} // the first content has been published
	done   chan struct{}

	failure error // why the directory could not be read at first; set by then
}

// A follower makes something of a directory's content. Its methods are called
// one at a time.
type follower[T child] interface {
	// decode is given a child that is new or has changed, and what it was.
	decode(change recipes.Change, old T) (T, error)
	// publish is given all children, the edits that led to them, and what is wrong with others.
	publish(children *sorted[T], edits []edit[T], problems []error, stale bool)
	finish()
}

func (d *directory[T]) start(ctx context.Context, c *client.Client, path string, f follower[T], o options) (err error) {
	if d.mirror, err = recipes.NewMirror(c, recipes.ScopeChildren, path); err != nil {
		return err
	}
	d.client, d.path, d.loaded, d.done = c, path, make(chan struct{}), make(chan struct{})
	go d.follow(f)
	if o.background {
		return nil
	}
	if err = d.awaitLoad(ctx); err == nil {
		err = d.failure
	}
	if err != nil {
		d.close()
	}
	return err
}

func (d *directory[T]) awaitLoad(ctx context.Context) error {
	if err := d.mirror.Wait(ctx); err != nil {
		return err
	}
	select {
	case <-d.loaded:
		return nil
	case <-ctx.Done():
		return &client.Error{Op: "load", Path: d.path, Err: errs.FromContext(ctx)}
	}
}

func (d *directory[T]) follow(f follower[T]) {
	defer close(d.done)
	defer f.finish()
	children, problems, first := new(sorted[T]), make(map[string]error), true
	for update := range d.mirror.Updates(context.Background()) {
		edits := make([]edit[T], 0, len(update.Changes))
		for _, change := range update.Changes {
			e, err := edit[T]{id: path.Base(change.Path), removal: true}, change.New.Err
			if err == nil && change.Kind != recipes.NodeRemoved && change.Path != d.path {
				old, _ := children.get(e.id)
				e.child, err = f.decode(change, old)
				e.removal = err != nil
			}
			delete(problems, change.Path)
			if err != nil {
				problems[change.Path] = err
			}
			if change.Path != d.path {
				edits = append(edits, e)
			}
		}
		children = children.edited(edits)
		// Of a directory that cannot be listed, new children are missed.
		f.publish(children, edits, byPath(problems), update.Stale || problems[d.path] != nil)
		if first {
			first, d.failure = false, problems[d.path]
			close(d.loaded)
		}
	}
}

// whyStopped says what has ended the following.
func (d *directory[T]) whyStopped() error {
	if chans.Closed(d.client.Done()) {
		return fmt.Errorf("%w: %w", ErrStopped, client.ErrClosed)
	}
	return ErrStopped
}

func (d *directory[T]) close() error {
	err := d.mirror.Close()
	<-d.done
	return err
}

func byPath(problems map[string]error) (inOrder []error) {
	for _, path := range slices.Sorted(maps.Keys(problems)) {
		inOrder = append(inOrder, problems[path])
	}
	return inOrder
}
