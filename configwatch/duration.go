package configwatch

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"
)

var durationType = reflect.TypeFor[time.Duration]()

// withNanoseconds returns n with every duration in the form that encoding/json
// reads into the type t. If quoted, that form is a string.
func withNanoseconds(n *yaml.Node, t reflect.Type, quoted bool) (_ *yaml.Node, err error) {
	if t == nil || n.Tag == "!!null" {
		return n, nil
	}
	switch reflect.Zero(reflect.PointerTo(t)).Interface().(type) {
	case json.Unmarshaler, encoding.TextUnmarshaler: // it has rules of its own
		return n, nil
	}
	out := *n
	out.Content = slices.Clone(n.Content)
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return withNanoseconds(n, t.Elem(), quoted)
	case t == durationType:
		return nanoseconds(n, quoted)
	case n.Kind == yaml.SequenceNode && (kind == reflect.Slice || kind == reflect.Array):
		for i, item := range n.Content {
			if out.Content[i], err = withNanoseconds(item, t.Elem(), false); err != nil {
				return nil, err
			}
		}
	case n.Kind == yaml.MappingNode && kind == reflect.Map:
		for pair := range slices.Chunk(out.Content, 2) {
			if pair[0], err = withNanoseconds(pair[0], t.Key(), true); err != nil {
				return nil, err
			}
			if pair[1], err = withNanoseconds(pair[1], t.Elem(), false); err != nil {
				return nil, err
			}
		}
	case n.Kind == yaml.MappingNode && kind == reflect.Struct:
		fields := jsonFieldsOf(t)
		for pair := range slices.Chunk(out.Content, 2) {
			field := fields.find(pair[0].Value)
			if pair[1], err = withNanoseconds(pair[1], field.typ, field.quoted); err != nil {
				return nil, err
			}
		}
	}
	return &out, nil
}

// nanoseconds takes a bare number only if it makes whole milliseconds. That is
// what json.Marshal writes for a usual duration, and seldom a forgotten unit.
func nanoseconds(n *yaml.Node, quoted bool) (*yaml.Node, error) {
	if count, err := strconv.ParseInt(n.Value, 10, 64); err == nil && count%int64(time.Millisecond) == 0 && quoted == (n.Tag == "!!str") {
		return n, nil
	}
	d, err := time.ParseDuration(n.Value)
	if err != nil {
		return nil, &json.UnmarshalTypeError{Value: "a value with no unit", Type: durationType}
	}
	out := &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatInt(int64(d), 10)}
	if quoted {
		out.Tag = "!!str"
	}
	return out, nil
}
