package tree

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A binder walks down a value and the node for it. Each level has a copy of its own.
type binder struct {
	syntax Syntax
	strict bool
	fields map[reflect.Type]*fields
	depth  int
	inList bool // where there are no defaults, and a null is a value
}

// Bind merges the trees, weakest first, over the value that target points to. It changes
// nothing that the value refers to. If strict, a key must have a field.
func Bind(target any, strict bool, trees ...*Tree) error {
	b := binder{syntax: Properties, strict: strict, fields: make(map[reflect.Type]*fields)}
	var roots []*node
	for i, t := range trees {
		switch {
		case t.Empty():
			continue
		case len(roots) > 0 && roots[len(roots)-1].isMapping() && !t.root.isMapping():
			return t.root.fail("an overlay on a mapping must be a mapping", nil)
		case t.Syntax == environment:
		case len(roots) == 0:
			b.syntax = t.Syntax
		case t.Syntax != b.syntax: // other tags count from here on
			if err := Bind(target, strict, trees[:i]...); err != nil {
				return err
			}
			return Bind(target, strict, trees[i:]...)
		}
		roots = append(roots, t.root)
	}
	v := reflect.ValueOf(target).Elem()
	return b.bind(v, b.merge(roots, v.Type()))
}

// bind sets v to what n says. If n is nil, v stays as it is.
func (b binder) bind(v reflect.Value, n *node) error {
	b.depth++
	switch {
	case n == nil:
		return nil
	case n.isNull():
		return b.delegate(v, n)
	case b.depth > maxDepth+1:
		return n.fail(errTooDeep.Error(), errTooDeep)
	}
	v = own(v)
	t, kind := v.Type(), v.Kind()
	switch {
	case t == durationType, t == timeType:
		return bindTemporal(v, n)
	case n.isText() && (readsText(t) || b.syntax.decoderOf(t) == ""):
		return b.bindText(v, n)
	case n.kind == yaml.ScalarNode, b.syntax.decoderOf(t) != "":
		return b.delegate(v, n)
	case kind == reflect.Interface && t.NumMethod() == 0:
		return b.bindAny(v, n)
	case kind == reflect.Slice, kind == reflect.Array:
		return b.bindList(v, n)
	case kind == reflect.Map && n.isMapping():
		return b.bindMap(v, t, n)
	case kind == reflect.Struct && n.isMapping():
		return b.bindStruct(v, n)
	}
	return n.misfit(v.Type(), "", nil)
}

func (b binder) bindStruct(v reflect.Value, n *node) error {
	fs, named := b.fieldsOf(v.Type()), make(map[spot[*field]]bool)
	for _, child := range n.children {
		if !child.hasPath() {
			named[spot[*field]{fs.named(child.key.text), child.source}] = true
		}
	}
	byField, order := make(map[*field][]*node), []*field(nil)
	for _, child := range n.children {
		key := child.key.text
		f, rest := b.find(fs, child)
		// Another spelling gives way to an inline map, and to the field's own name: id beats _id.
		if !child.hasPath() && fs.named(key) == nil && (fs.others != nil || rest == "" && named[spot[*field]{f, child.source}]) {
			f = nil
		}
		var value *node
		switch {
		case f != nil:
			value = child.split(strings.TrimSuffix(key[:len(key)-len(rest)], "."), rest)
			if f.quoted && f.form == plain && value.value.tag == stringTag {
				value.value.tag = ""
			}
		case fs.others != nil:
			f, value = fs.others, &node{kind: mapping, children: []*node{child}, source: child.source}
		case b.strict && !child.isVariable(): // others set variables too
			return within(child.shown(key), child.fail("the key is unknown", nil))
		default:
			continue
		}
		byField[f] = append(byField[f], value)
		if len(byField[f]) == 1 {
			order = append(order, f)
		}
	}
	for _, f := range fs.whole {
		if err := b.bind(f.in(v), n); err != nil {
			return err
		}
	}
	for _, f := range order {
		if value := b.merge(byField[f], f.typ); value != nil {
			if err := b.bind(f.in(v), value); err != nil {
				return within(value.key.text, err)
			}
		}
	}
	return nil
}

// bindMap sets v, which may be an interface, to a new map of type t.
func (b binder) bindMap(v reflect.Value, t reflect.Type, n *node) error {
	merged, known := reflect.MakeMap(t), []string(nil)
	if old := reflect.ValueOf(v.Interface()); old.Kind() == reflect.Map && old.Type().Key().AssignableTo(t.Key()) {
		for key, value := range old.Seq2() {
			merged.SetMapIndex(key, value)
			known = append(known, fmt.Sprint(key))
		}
	}
	slices.Sort(known)
	for _, entry := range b.entries(n, t.Elem(), known) {
		name, key, value := entry.keyNode(), reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		if b.syntax == JSON {
			name.value.tag = textTag // JSON quotes a key of any type
		} else if name.isNull() && !isNilable(t.Key()) {
			continue // as the YAML library does
		}
		if err := b.bind(key, name); err != nil {
			return within(entry.shown(entry.key.text), err)
		}
		if old := merged.MapIndex(key); old.IsValid() {
			value.Set(old)
		}
		if err := b.bind(value, entry); err != nil {
			return within(entry.shown(entry.key.text), err)
		}
		merged.SetMapIndex(key, value)
	}
	v.Set(merged)
	return nil
}

func (b binder) bindList(v reflect.Value, n *node) error {
	all, ok := n.elements()
	switch {
	case !ok && slices.ContainsFunc(n.children, (*node).hasPath):
		return n.fail("a list's indexes must count from 0 with no gap, all in one source", nil)
	case !ok, v.Kind() == reflect.Array && len(all) != v.Len() && b.syntax != JSON:
		return n.misfit(v.Type(), "", nil)
	}
	v.SetZero()
	if v.Kind() == reflect.Slice {
		v.Set(reflect.MakeSlice(v.Type(), len(all), len(all)))
	}
	b.inList = true
	length, t := 0, v.Type().Elem()
	for i, nodes := range all[:min(len(all), v.Len())] {
		if b.syntax == YAML && nodes[0].isNull() && !isNilable(t) {
			continue // as the YAML library does
		}
		element := b.merge(nodes, t)
		err := b.bind(v.Index(length), element)
		if element == nil && b.formOf(t) == plain { // an element has no default to go back to
			err = nodes[len(nodes)-1].misfit(t, "; it is empty", nil)
		}
		if err != nil {
			return within(fmt.Sprintf("[%d]", i), err)
		}
		length++
	}
	if v.Kind() == reflect.Slice {
		v.SetLen(length)
	}
	return nil
}

// bindAny chooses the type that the library of the syntax would.
func (b binder) bindAny(v reflect.Value, n *node) error {
	if _, isList := n.elements(); isList {
		list := reflect.New(reflect.TypeFor[[]any]()).Elem()
		err := b.bindList(list, n)
		v.Set(list)
		return err
	}
	for _, child := range n.children {
		if !child.hasPath() && child.key.tag != stringTag && (b.inList || !child.isNull()) {
			return b.bindMap(v, reflect.TypeFor[map[any]any](), n)
		}
	}
	return b.bindMap(v, reflect.TypeFor[map[string]any](), n)
}

func (n *node) misfit(t reflect.Type, hint string, cause error) error {
	return n.fail("the value does not fit the type "+t.String()+hint, cause)
}

// within puts a name before the key of an error on its way up.
func within(name string, err error) error {
	if e := new(Error); errors.As(err, &e) {
		if name != "" && e.Key != "" && e.Key[0] != '[' {
			name += "."
		}
		e.Key = name + e.Key
	}
	return err
}
