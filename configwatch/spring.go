package configwatch

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch/internal/tree"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/recipes"
)

// WatchSpring is [Watch] for the layout of Spring Cloud Zookeeper, which has a znode for
// each property: root/app/server/port is server.port. It merges these contexts under
// root, of which the later are stronger: "application", "application,PROFILE" for each
// profile, app, and "app,PROFILE" for each. It binds them as [Properties] does.
//
// Any context may be absent. If none has a property, the error matches [ErrMissing].
// Data is UTF-8, and a znode with no data and no children is an empty value. Every option
// applies but [WithOverlay].
func WatchSpring[T any](ctx context.Context, c *client.Client, root, app string, opts ...Option) (*Config[T], error) {
	o := optionsOf(opts)
	l, err := newLoader[T](Properties, o)
	if app == "" || len(o.overlays) > 0 {
		err = fmt.Errorf("%w: WatchSpring needs an application's name, and takes no overlays", client.ErrBadArguments)
	}
	if err != nil {
		return nil, &client.Error{Op: "watch", Path: root, Err: err}
	}
	l.contexts = o.spring.contexts(root, app)
	return watch(ctx, c, &Config[T]{loader: l, paths: l.contexts, collect: springProperties}, recipes.ScopeTree, o)
}

type springOptions struct {
	profiles, separator, shared string
}

// contexts returns their paths, weakest first.
func (o springOptions) contexts(root, app string) (paths []string) {
	suffixes := []string{""}
	for profile := range strings.SplitSeq(cmp.Or(strings.Trim(o.profiles, ", "), "default"), ",") {
		suffixes = append(suffixes, cmp.Or(o.separator, ",")+strings.TrimSpace(profile))
	}
	for _, name := range []string{cmp.Or(o.shared, "application"), strings.TrimPrefix(app, "/")} {
		for _, suffix := range suffixes {
			if path := strings.TrimSuffix(root, "/") + "/" + name + suffix; !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// springProperties returns the znodes below the contexts that have data or no children.
func springProperties(contexts []string, entries map[string]*client.Entry) (docs []Document, _ error) {
	paths := slices.Sorted(maps.Keys(entries))
	paths = slices.DeleteFunc(paths, func(p string) bool { // what Publish and Update leave
		return znodes.IsKeep(path.Base(p)) || calls.IsReceipt(*entries[p])
	})
	for i, p := range paths {
		entry := entries[p]
		if entry.Err != nil {
			return nil, entry.Err
		}
		if len(entry.Data) == 0 {
			if next, _ := slices.BinarySearch(paths[i:], p+"/"); i+next < len(paths) && strings.HasPrefix(paths[i+next], p+"/") {
				continue
			}
		}
		if !slices.Contains(contexts, p) {
			docs = append(docs, Document{p, entry.Data, entry.Stat.Version})
		}
	}
	if len(docs) == 0 {
		return nil, &client.Error{Op: "watch", Path: contexts[0], Err: fmt.Errorf("%w: there is no property below any of %q", ErrMissing, contexts)}
	}
	return docs, nil
}

// springTrees returns a tree for each context.
func springTrees(contexts []string, docs []Document) []*tree.Tree {
	trees := make([]*tree.Tree, len(contexts))
	for i, context := range contexts {
		trees[i] = &tree.Tree{Path: context, Syntax: tree.Properties}
		prefix := context + "/"
		for _, doc := range docs {
			if name, ok := strings.CutPrefix(doc.Path, prefix); ok {
				trees[i].AddProperty(doc.Path, strings.ReplaceAll(name, "/", "."), string(bytes.TrimPrefix(doc.Data, bom)))
			}
		}
	}
	return trees
}
