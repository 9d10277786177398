package tree

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A form says how a type is written.
type form int

const (
	plain   form = iota // as one value
	list                // as elements
	section             // as keys: a struct or a map
	open                // in any way: an interface, or a type that decodes itself
)

// formOf looks through pointers.
func (b binder) formOf(t reflect.Type) form {
	t = pointee(t)
	switch kind := t.Kind(); {
	case !slices.Contains([]reflect.Kind{reflect.Struct, reflect.Map, reflect.Slice, reflect.Array, reflect.Interface}, kind), readsText(t):
		return plain
	case kind == reflect.Interface, b.syntax.decoderOf(t) != "":
		return open
	case kind == reflect.Struct, kind == reflect.Map:
		return section
	}
	return list
}

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

func isNilable(t reflect.Type) bool {
	return slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Interface, reflect.Map, reflect.Slice}, t.Kind())
}

func readsText(t reflect.Type) bool {
	_, ok := reflect.Zero(reflect.PointerTo(t)).Interface().(encoding.TextUnmarshaler)
	return ok
}

// A callbackUnmarshaler decodes itself in the older way of the YAML library.
type callbackUnmarshaler interface{ UnmarshalYAML(func(any) error) error }

// decoderOf returns the syntax in which t decodes itself, if s has a use for that.
func (s Syntax) decoderOf(t reflect.Type) Syntax {
	pointer := reflect.Zero(reflect.PointerTo(t)).Interface()
	switch pointer.(type) {
	case yaml.Unmarshaler, callbackUnmarshaler, *yaml.Node:
		if s != JSON {
			return YAML
		}
	}
	if _, ok := pointer.(json.Unmarshaler); ok && s != YAML {
		return JSON
	}
	return ""
}

// A field is one of a struct, or of a struct that is inlined in it.
type field struct {
	index  []int
	typ    reflect.Type // less any pointers
	form   form
	tagged bool
	quoted bool // it has JSON's option "string"
}

// fields are those of one struct type, by each kind of name that a key can give.
type fields struct {
	exact, folded, relaxed map[string]*field // by name; only JSON has folded names
	longest                int               // of the relaxed names
	others                 *field            // YAML's inline map, which takes the unknown keys
	whole                  []*field          // inlined types that decode themselves, which see every key
}

// fieldsOf takes outer fields first, since they hide those of inlined structs.
func (b binder) fieldsOf(t reflect.Type) *fields {
	if fs := b.fields[t]; fs != nil {
		return fs
	}
	fs := &fields{exact: map[string]*field{}, folded: map[string]*field{}, relaxed: map[string]*field{}}
	structs := []*field{{typ: t}}
	for next := 0; next < len(structs); next++ {
		for i := range structs[next].typ.NumField() {
			sf := structs[next].typ.Field(i)
			tag, ownName := b.syntax.tagAndName(sf)
			words := strings.Split(tag, ",")
			f := &field{
				index: append(slices.Clip(structs[next].index), i), typ: pointee(sf.Type), form: b.formOf(sf.Type),
				tagged: words[0] != "", quoted: b.syntax == JSON && slices.Contains(words[1:], "string"),
			}
			embedded := sf.Anonymous && f.typ.Kind() == reflect.Struct
			inline := b.syntax != JSON && slices.Contains(words[1:], "inline") || b.syntax != YAML && embedded && !f.tagged
			switch {
			case tag == "-", !sf.IsExported() && !embedded:
			case inline && f.typ.Kind() == reflect.Map:
				fs.others = f
			case inline && b.syntax.decoderOf(f.typ) == YAML:
				fs.whole = append(fs.whole, f)
			case !inline || f.typ.Kind() != reflect.Struct:
				fs.add(cmp.Or(words[0], ownName), f, b.syntax)
			case !slices.ContainsFunc(structs, func(seen *field) bool { return seen.typ == f.typ }):
				structs = append(structs, f)
			}
		}
	}
	b.fields[t] = fs
	return fs
}

// tagAndName returns the tag that counts, and the field's name if that tag gives none.
func (s Syntax) tagAndName(f reflect.StructField) (tag, name string) {
	name = strings.ToLower(f.Name)
	switch {
	case s == JSON:
		return f.Tag.Get("json"), f.Name
	case s == Properties:
		return cmp.Or(f.Tag.Get("yaml"), f.Tag.Get("json")), name
	case !strings.Contains(string(f.Tag), ":"):
		return string(f.Tag), name
	}
	return f.Tag.Get("yaml"), name
}

// add keeps the field that has a name already, unless only f has a tag at that depth.
func (fs *fields) add(name string, f *field, syntax Syntax) {
	put := func(byName map[string]*field, name string) {
		if old := byName[name]; old == nil || len(old.index) == len(f.index) && f.tagged && !old.tagged {
			byName[name] = f
		}
	}
	put(fs.exact, name)
	put(fs.relaxed, relax(name))
	if syntax == JSON {
		put(fs.folded, strings.ToLower(name))
	}
	fs.longest = max(fs.longest, len(relax(name)))
}

// named returns the field that the library of the syntax would give a key to.
func (fs *fields) named(key string) *field {
	return cmp.Or(fs.exact[key], fs.folded[strings.ToLower(key)])
}

// find returns the field that the longest start of n's key names, and the rest of the key.
func (b binder) find(fs *fields, n *node) (found *field, rest string) {
	if f := fs.named(n.key.text); f != nil {
		return f, ""
	}
	name, key := "", n.key.text
	for parts := 0; key != "" && len(name) <= fs.longest && parts < maxDepth; parts++ {
		var part string
		part, key = cut(key)
		if name != "" && !n.isVariable() { // A variable's dots were underscores, which do not count.
			name += "."
		}
		name += relax(part)
		if f := fs.relaxed[name]; f != nil && (key == "" || b.leadsOn(f, n, key)) {
			found, rest = f, key
		}
	}
	return found, rest
}

// leadsOn reports whether f has a part for the rest of n's key. A variable's name does not show
// where its parts end, and may be another program's, so it must get as far as a field.
func (b binder) leadsOn(f *field, n *node, rest string) bool {
	if n.isVariable() && f.form == section && f.typ.Kind() == reflect.Struct {
		fs := b.fieldsOf(f.typ)
		inner, _ := b.find(fs, n.split(rest, ""))
		return inner != nil || fs.others != nil || len(fs.whole) > 0
	}
	return f.form == section || f.form == open || f.form == list && startsWithNumber(rest)
}

// in returns the field of v, and gives v copies of the inlined structs that it points to.
func (f *field) in(v reflect.Value) reflect.Value {
	for _, i := range f.index {
		v = own(v).Field(i)
	}
	return v
}

// own follows pointers to a copy of their target, since the original may be a default.
func own(v reflect.Value) reflect.Value {
	for ; v.Kind() == reflect.Pointer; v = v.Elem() {
		clone := reflect.New(v.Type().Elem())
		if !v.IsNil() {
			clone.Elem().Set(v.Elem())
		}
		v.Set(clone)
	}
	return v
}
