package configwatch

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decode decodes the tree into v, and traces a failure to its document and line.
func (t *tree) decode(v any, strict bool) error {
	target := reflect.ValueOf(v)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("cannot decode into a %T, which points to nothing", v)
	}
	err := t.decodePart(t.root, v, strict)
	if err == nil {
		return nil
	}
	reason, known := t.describe(err)
	culprit, key, value := blame(t.root, func(part *yaml.Node) bool {
		err := t.decodePart(part, reflect.New(target.Type().Elem()).Interface(), strict)
		if err == nil {
			return false
		}
		again, _ := t.describe(err)
		return again == reason
	})
	switch {
	case !known:
		reason = redact(reason, allText(value))
	case reason == misfit(durationType.String()):
		reason += `; it needs a unit, as in "2s"`
	case reason != unknownKey && value.Tag == "!!str":
		reason += "; it is written as text"
	}
	return &DocumentError{Path: t.origins[culprit], Line: culprit.Line, Key: key, Reason: reason, cause: err}
}

// decodePart passes over keys with no value, but if strict they must be known too.
func (t *tree) decodePart(part *yaml.Node, v any, strict bool) error {
	written := withoutNulls(part)
	if err := t.syntax.decode(written, v, strict); err != nil || !strict || written == part {
		return err
	}
	if err := t.syntax.decode(part, reflect.New(reflect.TypeOf(v).Elem()).Interface(), true); err != nil {
		if reason, _ := t.describe(err); reason == unknownKey {
			return err
		}
	}
	return nil
}

func (t *tree) describe(err error) (reason string, known bool) {
	if reason, ok := t.explain(err); ok {
		return reason, true
	}
	return err.Error(), false
}

// blameBudget bounds the [effort] of all the decoding that one blame does.
const blameBudget = 1 << 20

// blame finds the place at which decoding fails, by cutting the tree down until
// it no longer does. Decoders themselves give no line for many errors, and know
// nothing of the documents that were merged. If the budget runs out, it names a
// place that encloses the fault.
func blame(root *yaml.Node, fails func(*yaml.Node) bool) (culprit *yaml.Node, key string, value *yaml.Node) {
	pruned, budget := *root, blameBudget
	culprit, value = root, root
	for tip := &pruned; len(tip.Content) > 0 && budget > 0; {
		children, step := tip.Content, 1
		if tip.Kind == yaml.MappingNode {
			step = 2
		}
		index, found := bisect(len(children)/step, func(from, to int) bool {
			if budget <= 0 {
				return false
			}
			tip.Content = children[from*step : to*step]
			budget -= effort(&pruned)
			return fails(&pruned)
		})
		if !found {
			break
		}
		item := slices.Clone(children[index*step : (index+1)*step])
		culprit, value = item[0], item[step-1]
		if step == 2 {
			key += "." + keyName(culprit)
		} else {
			key += fmt.Sprintf("[%d]", index)
		}
		next := *value
		tip.Content, item[step-1] = item, &next
		tip = &next
	}
	return culprit, strings.TrimPrefix(key, "."), value
}

// bisect finds the first of n items that fails by itself, given that together they do.
func bisect(n int, fail func(from, to int) bool) (index int, found bool) {
	if fail(0, 0) {
		return 0, false
	}
	for to := n; to-index > 1; {
		switch middle := (index + to) / 2; {
		case fail(index, middle):
			to = middle
		case fail(middle, to):
			index = middle
		default:
			return 0, false
		}
	}
	return index, true
}

// effort estimates the work of decoding n, in values. The YAML decoder compares
// every two keys of a mapping.
func effort(n *yaml.Node) int {
	sum := 1 + len(n.Value)/64
	if keys := len(n.Content) / 2; n.Kind == yaml.MappingNode {
		sum += keys * keys / 128
	}
	for _, child := range n.Content {
		sum += effort(child)
	}
	return sum
}

const unknownKey = "the key is unknown"

func misfit(goType string) string { return "the value does not fit the type " + goType }
