package configwatch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/zkdocent/docent/configwatch/internal/tree"
)

// A SpringMode is one of the two ways in which Spring Cloud Zookeeper reads its contexts. They differ on a
// key that is both in an application's own context and in a profile of the shared one, such as
// /config/shop and /config/application,prod.
type SpringMode uint8

const (
	// SpringImport is the mode of spring.config.import, which is the usual one since Spring Boot 2.4.
	// The profile of the shared context wins.
	SpringImport SpringMode = iota + 1
	// SpringBootstrap is the older mode, with a bootstrap context. The application's own context
	// wins, and there is no profile "default".
	SpringBootstrap
)

type springOptions struct {
	separator, shared string
	mode              SpringMode
}

// contexts are the paths of those that an application reads.
type contexts struct {
	shared, own                 string
	sharedProfiles, ownProfiles []string
	mode                        SpringMode // zero if it is not known
}

func (o springOptions) contexts(root, app string, profiles []string) *contexts {
	dir := strings.TrimSuffix(root, "/") + "/"
	c := &contexts{shared: dir + cmp.Or(o.shared, "application"), own: dir + strings.TrimPrefix(app, "/"), mode: o.mode}
	if len(profiles) == 0 && o.mode != SpringBootstrap {
		profiles = []string{tree.DefaultProfile}
	}
	for _, profile := range profiles {
		suffix := cmp.Or(o.separator, ",") + profile
		c.sharedProfiles = append(c.sharedProfiles, c.shared+suffix)
		c.ownProfiles = append(c.ownProfiles, c.own+suffix)
	}
	return c
}

// paths returns each context once, weakest first.
func (c *contexts) paths(mode SpringMode) (paths []string) {
	all := slices.Concat([]string{c.shared}, c.sharedProfiles, []string{c.own}, c.ownProfiles)
	if mode == SpringImport {
		all = slices.Concat([]string{c.shared, c.own}, c.sharedProfiles, c.ownProfiles)
	}
	for _, path := range all {
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// trees returns a tree for each context, by its path.
func (c *contexts) trees(docs []Document) map[string]*tree.Tree {
	trees := make(map[string]*tree.Tree)
	for _, context := range c.paths(SpringBootstrap) {
		t := &tree.Tree{Path: context, Syntax: tree.Properties}
		prefix := context + "/"
		for _, doc := range docs {
			if name, ok := strings.CutPrefix(doc.Path, prefix); ok {
				t.AddProperty(doc.Path, strings.ReplaceAll(name, "/", "."), string(bytes.TrimPrefix(doc.Data, bom)))
			}
		}
		trees[context] = t
	}
	return trees
}

// decodeSpring binds the contexts in both orders if the mode is not known and could matter.
func (l loader[T]) decodeSpring(docs []Document) (T, error) {
	c := l.contexts
	trees := c.trees(docs)
	bind := func(mode SpringMode, onValue func(tree.Value)) (T, error) {
		var ordered []*tree.Tree
		for _, path := range c.paths(mode) {
			ordered = append(ordered, trees[path])
		}
		value, rules := l.defaults, l.rules
		rules.OnValue = onValue
		err := tree.Bind(&value, rules, append(ordered, l.env)...)
		return value, explain("", nil, err)
	}
	rivals := slices.DeleteFunc(slices.Clone(c.sharedProfiles), func(path string) bool { return trees[path].Empty() })
	if c.mode != 0 || c.own == c.shared || trees[c.own].Empty() || len(rivals) == 0 {
		return bind(c.mode, nil)
	}

	var byBootstrap, byImport []tree.Value
	// The value that is kept comes second, so that two are never in memory at once.
	_, importErr := bind(SpringImport, func(v tree.Value) { byImport = append(byImport, v) })
	value, bootstrapErr := bind(SpringBootstrap, func(v tree.Value) { byBootstrap = append(byBootstrap, v) })
	if bootstrapErr != nil && importErr != nil {
		return value, bootstrapErr
	}
	var refusal *DocumentError
	if errors.As(cmp.Or(bootstrapErr, importErr), &refusal) { // That value is overridden in the other order.
		return value, c.ambiguity(refusal.Key, rivals)
	}
	differing, found := firstDifference(byImport, byBootstrap)
	if !found {
		differing, found = firstDifference(byBootstrap, byImport)
	}
	if !found {
		return value, nil
	}
	if slices.Contains(rivals, differing.Source.Path) {
		rivals = []string{differing.Source.Path}
	}
	return value, c.ambiguity(differing.Place.String(), rivals)
}

// firstDifference returns the first of some values that the others lack, or have otherwise.
func firstDifference(some, others []tree.Value) (_ tree.Value, found bool) {
	byKey := make(map[uint64]tree.Value, len(others))
	for _, v := range others {
		byKey[v.Place.Hash()] = v
	}
	for _, v := range some {
		other, shared := byKey[v.Place.Hash()]
		sameText := v.Text != "" && v.Text == other.Text // NaN is not equal to itself.
		if !shared || !sameText && !reflect.DeepEqual(v.Value, other.Value) {
			return v, true
		}
	}
	return tree.Value{}, false
}

func (c *contexts) ambiguity(key string, rivals []string) error {
	return &DocumentError{Path: c.own, Key: key, Reason: fmt.Sprintf(
		"its value depends on whether this context or %q is the stronger, on which Spring's two modes disagree; "+
			"choose one with WithSpringMode, or keep the key in one place", strings.Join(rivals, " or "))}
}
