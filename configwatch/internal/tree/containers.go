package tree

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// bindStruct gives each key to the field that it names. What several keys or sources say of one field is
// then merged, and bound as one.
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
		case b.Strict && !child.isVariable(): // others set variables too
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
			if err := b.at(f.index, value.key.text).bind(f.in(v), value); err != nil {
				return within(value.key.text, err)
			}
		}
	}
	return nil
}

// bindMap sets v, which may be an interface, to a new map of type t. That has v's entries too, so the
// map of a default is never changed.
func (b binder) bindMap(v reflect.Value, t reflect.Type, n *node) error {
	merged, known := reflect.MakeMap(t), []string(nil)
	if old := reflect.ValueOf(v.Interface()); old.Kind() == reflect.Map && old.Type().Key().AssignableTo(t.Key()) {
		for key, value := range old.Seq2() {
			merged.SetMapIndex(key, value)
			known = append(known, fmt.Sprint(key))
		}
	}
	slices.Sort(known)
	entries, err := b.entries(n, t.Elem(), known)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, key, value := entry.keyNode(), reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		if b.syntax == JSON {
			name.value.tag = textTag // JSON quotes a key of any type
		} else if name.isNull() && !isNilable(t.Key()) {
			continue // as the YAML library does
		}
		keys := b
		keys.binding = &binding{} // A key is no value that has been set.
		if err := keys.bind(key, name); err != nil {
			return within(entry.shown(entry.key.text), err)
		}
		if old := merged.MapIndex(key); old.IsValid() {
			value.Set(old)
		}
		before := b.set
		if err := b.at(entry.key.text, entry.shown(entry.key.text)).bind(value, entry); err != nil {
			return within(entry.shown(entry.key.text), err)
		}
		if b.set > before { // A key that sets nothing adds no entry.
			merged.SetMapIndex(key, value)
		}
	}
	v.Set(merged)
	return nil
}

const gapInList = "a list's indexes must count from 0 with no gap, all in one source"

// bindList replaces a list whole. An index whose keys set nothing is no element, and a list with only such
// indexes leaves v as it is.
func (b binder) bindList(v reflect.Value, n *node) error {
	all, ok := n.elements()
	switch {
	case !ok && slices.ContainsFunc(n.children, (*node).hasPath):
		return n.fail(gapInList, nil)
	case !ok, v.Kind() == reflect.Array && len(all) != v.Len() && b.syntax != JSON:
		return n.misfit(v.Type(), "", nil)
	}
	elements := reflect.New(v.Type()).Elem()
	if v.Kind() == reflect.Slice {
		elements.Set(reflect.MakeSlice(v.Type(), len(all), len(all)))
	}
	b.inList = true
	length := 0
	for i, nodes := range all[:min(len(all), elements.Len())] {
		if b.syntax == YAML && nodes[0].isNull() && !isNilable(v.Type().Elem()) {
			continue // The YAML library drops such an element too.
		}
		before := b.set
		name := "[" + strconv.Itoa(i) + "]"
		if err := b.at(i, name).bindElement(elements.Index(length), nodes); err != nil {
			return within(name, err)
		}
		switch {
		case n.isMapping() && b.set == before:
		case n.isMapping() && length < i:
			return n.fail(gapInList, nil)
		default:
			length++
		}
	}
	if n.isMapping() && length == 0 {
		return nil
	}
	if v.Kind() == reflect.Slice {
		elements.SetLen(length)
	}
	v.Set(elements)
	b.set++
	return nil
}

func (b binder) bindElement(v reflect.Value, nodes []*node) error {
	element := b.merge(nodes, v.Type())
	if element == nil && b.formOf(v.Type()) == plain { // An element has no default to go back to.
		return nodes[len(nodes)-1].misfit(v.Type(), "; it is empty", nil)
	}
	if element != nil && !element.isNull() {
		v = own(v) // An element that is there is never a nil pointer.
	}
	return b.bind(v, element)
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
