package configwatch

import (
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
// root: "application", which is the weakest; app and "application,PROFILE" for each profile, in the
// order of the [SpringMode]; and "app,PROFILE" for each. It binds them as [Properties] does.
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
	if o.spring.mode > SpringBootstrap {
		err = fmt.Errorf("%w: the mode %d is unknown", client.ErrBadArguments, o.spring.mode)
	}
	if err != nil {
		return nil, &client.Error{Op: "watch", Path: root, Err: err}
	}
	l.contexts = o.spring.contexts(root, app, tree.GivenProfiles(o.rules.Profiles))
	return watch(ctx, c, &Config[T]{loader: l, paths: l.contexts.paths(SpringBootstrap), collect: springProperties}, recipes.ScopeTree, o)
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
