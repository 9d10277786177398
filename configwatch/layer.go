package configwatch

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// layOver decodes a document over base, which it leaves untouched.
//
// Decoders agree on leaving a struct's other fields alone, but they write into
// maps and slices, and start each map entry from zero. So the decoder is given a
// copy of base without those, and what it has left out is filled in afterwards.
// The tag is that of the format's struct fields, or empty if it is not known.
func layOver[T any](base T, tag string, decode func(any) error) (T, error) {
	var failure error
	document := place{tag, sync.OnceValue(func() (content any) {
		var mapping map[string]any
		if decode(&mapping) == nil {
			return mapping
		}
		failure = decode(&content)
		return content
	})}
	value := base
	document.detach(reflect.ValueOf(&value).Elem())
	if err := decode(&value); err != nil {
		return value, err
	}
	document.fill(reflect.ValueOf(&value).Elem(), reflect.ValueOf(&base).Elem(), false)
	return value, failure
}

// decodesItself reports whether a struct or a map may be written as something
// other than a mapping, or a slice as something other than its elements.
func decodesItself(t reflect.Type) bool {
	switch reflect.Zero(reflect.PointerTo(t)).Interface().(type) {
	case yaml.Unmarshaler, json.Unmarshaler, interface{ UnmarshalYAML(func(any) error) error }:
		return t.Kind() == reflect.Struct || t.Kind() == reflect.Map || t.Kind() == reflect.Slice
	case encoding.TextUnmarshaler:
		return t.Kind() == reflect.Map
	}
	return false
}

// isAtom reports whether a struct is one value, as a time or a big.Int is.
func isAtom(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && (reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) ||
		!slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported))
}

// detach makes v share no memory that a decoder could write to.
func (p place) detach(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.IsZero():
	case v.CanSet() && p.replaces(v.Type()):
		v.SetZero()
	case kind == reflect.Struct && !isAtom(v.Type()):
		for i := range v.NumField() {
			p.field(v.Type().Field(i)).detach(v.Field(i))
		}
	case !v.CanSet():
	case kind == reflect.Array:
		for i := range v.Len() {
			p.detach(v.Index(i))
		}
	case kind == reflect.Pointer && !v.IsNil() && !isAtom(v.Type().Elem()):
		clone := reflect.New(v.Type().Elem())
		clone.Elem().Set(v.Elem())
		p.detach(clone.Elem())
		v.Set(clone)
	case kind == reflect.Pointer, kind == reflect.Struct, kind == reflect.Map, kind == reflect.Slice, kind == reflect.Interface:
		v.SetZero()
	}
}

// A place is a part of a document. It is looked at only where the decoded value
// does not show what was written, which few configurations call for.
type place struct {
	tag     string
	content func() any // nil if the document has nothing there
}

// replaces reports whether a list or a plain value is written here for a type
// that decodes itself. Nothing of the earlier value is then kept.
func (p place) replaces(t reflect.Type) bool {
	if !decodesItself(t) {
		return false
	}
	content := p.content()
	return content != nil && reflect.TypeOf(content).Kind() != reflect.Map
}

// fill gives v what base has and the document lacks. If fromZero, the decoder
// did not have base's plain values before it.
func (p place) fill(v, base reflect.Value, fromZero bool) {
	switch kind := v.Kind(); {
	case base.IsZero(), p.replaces(v.Type()):
	case kind == reflect.Struct && !isAtom(v.Type()):
		for i := range v.NumField() {
			p.field(v.Type().Field(i)).fill(v.Field(i), base.Field(i), fromZero)
		}
	case !v.CanSet():
	case kind == reflect.Array && !fromZero:
		for i := range v.Len() {
			p.fill(v.Index(i), base.Index(i), false)
		}
	case kind != reflect.Pointer && kind != reflect.Map && kind != reflect.Slice && kind != reflect.Interface:
		if (fromZero || kind == reflect.Struct) && v.IsZero() && p.content() == nil {
			v.Set(base)
		}
	case v.IsNil():
		v.Set(base)
	case kind == reflect.Pointer && !isAtom(v.Type().Elem()):
		p.fill(v.Elem(), base.Elem(), fromZero)
	case kind == reflect.Map:
		p.fillMap(v, base)
	case kind == reflect.Interface && v.Elem().Kind() == reflect.Map && base.Elem().Kind() == reflect.Map:
		p.fillMap(v.Elem(), base.Elem())
	}
}

func (p place) fillMap(v, base reflect.Value) {
	if !base.Type().Key().AssignableTo(v.Type().Key()) || !base.Type().Elem().AssignableTo(v.Type().Elem()) {
		return
	}
	for key, inherited := range base.Seq2() {
		written := v.MapIndex(key)
		if !written.IsValid() {
			v.SetMapIndex(key, inherited)
			continue
		}
		entry, under := reflect.New(v.Type().Elem()).Elem(), reflect.New(v.Type().Elem()).Elem()
		entry.Set(written)
		under.Set(inherited)
		if !isAtom(entry.Type()) { // that the key is there says that it was written
			fromZero := reflect.Indirect(entry).Kind() == reflect.Struct
			p.child(func(name string) bool { return name == fmt.Sprint(key) }).fill(entry, under, fromZero)
		}
		v.SetMapIndex(key, entry)
	}
}

func (p place) child(named func(string) bool) place {
	return place{p.tag, func() any {
		if mapping := reflect.ValueOf(p.content()); mapping.Kind() == reflect.Map {
			for key, value := range mapping.Seq2() {
				if named(fmt.Sprint(key)) {
					return value.Interface()
				}
			}
		}
		return nil
	}}
}

var structTag = regexp.MustCompile(`(\w+):"([^",]*)([^"]*)"`)

// field finds a struct's field by its tag or, failing that, by its name.
func (p place) field(f reflect.StructField) place {
	var names []string
	inline := false
	for _, tag := range structTag.FindAllStringSubmatch(string(f.Tag), -1) {
		if p.tag == "" || p.tag == tag[1] {
			inline = inline || strings.Contains(tag[3], "inline")
			if tag[2] != "" {
				names = append(names, tag[2])
			}
		}
	}
	if inline || f.Anonymous && len(names) == 0 && p.tag != yamlSyntax.tag {
		return p
	}
	if len(names) == 0 || p.tag == "" {
		names = append(names, strings.ToLower(f.Name))
	}
	return p.child(func(key string) bool {
		if p.tag == yamlSyntax.tag {
			return slices.Contains(names, key)
		}
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
	})
}
