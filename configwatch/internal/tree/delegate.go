package tree

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// delegate leaves a plain value, or a type that decodes itself, to the YAML or JSON library.
func (b binder) delegate(v reflect.Value, n *node) error {
	t, syntax := v.Type(), cmp.Or(b.syntax.decoderOf(v.Type()), b.syntax)
	merged, err := b.toYAML(n)
	if err != nil {
		return err
	}
	decode := func(out any) error {
		if u, ok := out.(callbackUnmarshaler); ok && b.syntax != JSON && !n.isNull() {
			return u.UnmarshalYAML(func(inner any) error {
				if target := reflect.ValueOf(inner); target.Kind() == reflect.Pointer {
					return b.bind(target.Elem(), n)
				}
				return merged.Decode(inner) // a map, which the library fills in place
			})
		}
		if syntax != JSON {
			return merged.Decode(out)
		}
		text := appendJSON(nil, merged, false)
		if t.Kind() != reflect.Interface {
			return json.Unmarshal(text, out) // which is faster than a Decoder
		}
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		return decoder.Decode(out)
	}
	if merged.Kind == mapping {
		err = LayOver(v.Addr().Interface(), decode)
	} else {
		v.SetZero()
		err = decode(v.Addr().Interface())
	}
	custom, integer := b.syntax.decoderOf(t) != "" || readsText(t), v.CanInt() || v.CanUint()
	if err == nil && syntax == YAML && (custom || integer) {
		// The YAML library cuts 1.5 down to fit an integer, but refuses NaN there.
		if probe := withFractionsAsNaN(merged); probe != merged && errors.As(probe.Decode(reflect.New(t).Interface()), new(*yaml.TypeError)) {
			return n.misfit(t, "; an integer takes no fraction", nil)
		}
	}
	switch {
	case err == nil, errors.As(err, new(*Error)):
		return err
	case custom:
		return n.fail(Redact(err.Error(), allText(merged)), err)
	case n.isString() && strings.Contains(n.value.text, "${"):
		return n.misfit(t, "; placeholders need WithPlaceholders", err)
	case integer && strings.Contains(n.value.text, "."):
		return n.misfit(t, "; an integer takes no fraction", err)
	}
	return n.misfit(t, "", err)
}

// withFractionsAsNaN returns n itself if it has no fractions.
func withFractionsAsNaN(n *yaml.Node) *yaml.Node {
	if number := 0.0; n.Tag == "!!float" && n.Decode(&number) == nil && number != math.Trunc(number) {
		return &yaml.Node{Kind: n.Kind, Tag: n.Tag, Value: ".nan"}
	}
	content := slices.Clone(n.Content)
	for i, child := range content {
		if n.Kind != mapping || i%2 == 1 {
			content[i] = withFractionsAsNaN(child)
		}
	}
	if slices.Equal(content, n.Content) {
		return n
	}
	return &yaml.Node{Kind: n.Kind, Tag: n.Tag, Content: content}
}

// toYAML merges all that is below n, with no type to go by.
func (b binder) toYAML(n *node) (*yaml.Node, error) {
	if n.fault != nil {
		return nil, n.fail(n.fault.Error(), n.fault)
	}
	out := &yaml.Node{Kind: n.kind, Style: n.value.style, Tag: n.value.tag, Value: n.value.text, Line: n.line}
	if n.isText() { // a number or a boolean, if it looks like one
		out.Tag = (&yaml.Node{Kind: n.kind, Value: out.Value}).ShortTag()
		if !slices.Contains([]string{"!!int", "!!float", "!!bool"}, out.Tag) {
			out.Tag = stringTag
		}
	}
	b.depth++
	if b.depth > maxDepth+2 {
		return nil, n.fail(errTooDeep.Error(), errTooDeep)
	}
	var content []*node
	if elements, isList := n.elements(); isList {
		out.Kind, b.inList = sequence, true
		for _, element := range elements {
			content = append(content, b.merge(element, anyType))
		}
	} else if n.isMapping() {
		entries, err := b.entries(n, anyType, nil)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			content = append(content, entry.keyNode(), entry)
		}
		if len(content) > 2*maxKeys {
			return nil, n.fail(errTooWide.Error(), errTooWide)
		}
	}
	for _, child := range content {
		child, err := b.toYAML(child)
		if err != nil {
			return nil, err
		}
		out.Content = append(out.Content, child)
	}
	return out, nil
}
