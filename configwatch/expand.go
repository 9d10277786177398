package configwatch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on one document, with its aliases expanded.
const (
	maxDepth  = 100
	maxKeys   = 10_000 // of one mapping; the YAML decoder takes quadratic time over them
	maxValues = 1 << 18
	maxBytes  = 16 << 20
)

var (
	errTooDeep  = fmt.Errorf("it is nested more than %d deep", maxDepth)
	errTooWide  = fmt.Errorf("a mapping has more than %d keys", maxKeys)
	errTooLarge = fmt.Errorf("with any aliases expanded, it has more than %d keys and values or %d MiB", maxValues, maxBytes>>20)
)

// An expansion copies one document without aliases and merge keys, so that an
// overlay changes only the place that it names.
type expansion struct {
	path          string
	origins       map[*yaml.Node]string
	values, bytes int
}

func (e *expansion) expand(n *yaml.Node, depth int) (*yaml.Node, error) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	e.values++
	e.bytes += len(n.Value)
	switch {
	case depth > maxDepth:
		return nil, refuse(e.path, n.Line, errTooDeep)
	case e.values > maxValues || e.bytes > maxBytes:
		return nil, refuse(e.path, n.Line, errTooLarge)
	}
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Line: n.Line, Column: n.Column}
	e.origins[out] = e.path
	for _, child := range n.Content {
		child, err := e.expand(child, depth+1)
		if err != nil {
			return nil, err
		}
		out.Content = append(out.Content, child)
	}
	if out.Kind == yaml.MappingNode {
		return out, e.settleKeys(out)
	}
	return out, nil
}

// settleKeys refuses a key that is given twice, and resolves "<<".
func (e *expansion) settleKeys(mapping *yaml.Node) error {
	var content, sources []*yaml.Node
	lines := make(map[string]int)
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		if isBlank(value) {
			key.Style |= mapping.Style & yaml.FlowStyle // for keyName, wherever the pair is merged to
		}
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			return refuse(e.path, key.Line, errors.New("a key must be a plain value"))
		case strings.HasPrefix(key.Value, "\u00a0"): // it would pass for an unknown key of the outer mapping
			return refuse(e.path, key.Line, errors.New("the key is indented with a no-break space"))
		case repeated:
			return refuse(e.path, key.Line, fmt.Errorf("the key %q is already on line %d", keyName(key), first))
		case key.Tag != "!!merge":
			content = append(content, pair...)
		case value.Kind == yaml.SequenceNode:
			sources = value.Content
		default:
			sources = pair[1:]
		}
		lines[key.Value] = key.Line
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return refuse(e.path, lines["<<"], errors.New("only mappings can be merged with <<"))
		}
		for pair := range slices.Chunk(source.Content, 2) {
			if _, overridden := lines[pair[0].Value]; !overridden {
				content, lines[pair[0].Value] = append(content, pair...), pair[0].Line
			}
		}
	}
	if len(content) > 2*maxKeys {
		return refuse(e.path, mapping.Line, errTooWide)
	}
	mapping.Content = content
	return nil
}
