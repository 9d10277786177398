package configwatch

import (
	"fmt"
	"reflect"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decode decodes the tree into v, and traces a failure to its document and line.
func (t *tree) decode(v any, strict bool) error {
	target := reflect.ValueOf(v)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("cannot decode into a %T, which points to nothing", v)
	}
	err := t.syntax.decode(t.root, v, strict)
	if err == nil {
		return nil
	}
	reason, known := t.describe(err)
	culprit, key, value := blame(t.root, func(part *yaml.Node) bool {
		err := t.syntax.decode(part, reflect.New(target.Type().Elem()).Interface(), strict)
		if err == nil {
			return false
		}
		again, _ := t.describe(err)
		return again == reason
	})
	if !known {
		reason = redact(reason, allText(value))
	} else if reason != unknownKey && value.Tag == "!!str" {
		reason += "; it is written as text"
	}
	return &DocumentError{Path: t.origins[culprit], Line: culprit.Line, Key: key, Reason: reason, cause: err}
}

func (t *tree) describe(err error) (reason string, known bool) {
	if reason, ok := t.explain(err); ok {
		return reason, true
	}
	return err.Error(), false
}

// blame finds the place at which decoding fails, by cutting the tree down until
// it no longer does. Decoders themselves give no line for many errors, and know
// nothing of the documents that were merged.
func blame(root *yaml.Node, fails func(*yaml.Node) bool) (culprit *yaml.Node, key string, value *yaml.Node) {
	pruned := *root
	culprit, value = root, root
	for tip := &pruned; len(tip.Content) > 0; {
		children, step := tip.Content, 1
		if tip.Kind == yaml.MappingNode {
			step = 2
		}
		failsWith := func(content []*yaml.Node) bool {
			tip.Content = content
			return fails(&pruned)
		}
		count := sort.Search(len(children)/step, func(n int) bool { return failsWith(children[:n*step]) })
		if count == 0 {
			break
		}
		item := slices.Clone(children[(count-1)*step : count*step])
		if !failsWith(item) {
			break
		}
		culprit, value = item[0], item[step-1]
		if step == 2 {
			key += "." + culprit.Value
		} else {
			key += fmt.Sprintf("[%d]", count-1)
		}
		next := *value
		item[step-1], tip = &next, &next
	}
	return culprit, strings.TrimPrefix(key, "."), value
}

func allText(n *yaml.Node) string {
	parts := []string{n.Value}
	for _, child := range n.Content {
		parts = append(parts, allText(child))
	}
	return strings.Join(parts, " ")
}

const unknownKey = "the key is unknown"

func misfit(goType string) string { return "the value does not fit the type " + goType }
