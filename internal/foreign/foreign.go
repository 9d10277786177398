// Package foreign finds the contenders of protocols that Docent does not know.
// Their owners take no notice of Docent's tickets, so neither would exclude the other.
package foreign

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/sequence"
)

// ErrIncompatible is documented in package recipes.
var ErrIncompatible = errors.New("the path is in use by an incompatible recipe")

// A Reader is a client, or one of its sessions.
type Reader interface {
	Exists(ctx context.Context, path string) (bool, client.Stat, error)
	GetMany(ctx context.Context, paths ...string) ([]client.Entry, error)
}

// Contender returns the oldest ephemeral sequential node among names, which are the
// children of dir, leaving out the known ones. It returns "" if there is none. It
// sends no request unless an unknown name ends in ten digits.
func Contender(ctx context.Context, r Reader, dir string, names []string, known func(name string) bool) (string, error) {
	numbered := make(map[int64][]string)
	for _, name := range names {
		if known(name) {
			continue
		}
		if number, ok := sequence.Number(name); ok {
			numbered[number] = append(numbered[number], path.Join(dir, name))
		}
	}
	if len(numbered) == 0 {
		return "", nil
	}
	_, parent, err := r.Exists(ctx, dir)
	if err != nil {
		return "", err
	}
	var paths []string
	for _, number := range slices.Sorted(maps.Keys(numbered)) {
		if number < sequence.Next(parent.ChildVersion, parent.NumChildren) { // else it is no number of the server's
			paths = append(paths, numbered[number]...)
		}
	}
	nodes, err := r.GetMany(ctx, paths...)
	for _, node := range nodes {
		if node.Stat.EphemeralOwner != 0 || errors.Is(node.Err, client.ErrNoAuth) { // which may hide one
			return path.Base(node.Path), nil
		}
	}
	return "", err
}

// Refuse fails with ErrIncompatible if there is such a Contender.
func Refuse(ctx context.Context, r Reader, dir string, names []string, known func(name string) bool) error {
	name, err := Contender(ctx, r, dir, names, known)
	if name != "" {
		return fmt.Errorf("%w: found %q", ErrIncompatible, name)
	}
	return err
}
