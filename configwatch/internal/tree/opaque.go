package tree

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// LayOver runs a decoder that gives no tree, such as a user's format or UnmarshalYAML
// method, over the value that target points to. It changes nothing that the value refers to.
//
// Decoders agree on leaving a struct's other fields alone, but they write into maps and
// slices, and start each map entry from zero. So the decoder gets the value without
// those, and what it has left out is filled in afterwards.
func LayOver(target any, decode func(any) error) error {
	var failure error
	document := slot(sync.OnceValue(func() (content any) {
		var mapping map[string]any
		if decode(&mapping) == nil {
			return mapping
		}
		failure = decode(&content)
		return content
	}))
	v := reflect.ValueOf(target).Elem()
	base := reflect.New(v.Type()).Elem()
	base.Set(v)
	document.detach(v)
	if err := decode(target); err != nil {
		return err
	}
	document.fill(v, base, false)
	return failure
}

// decodesItself reports whether a struct or a map may be written as something
// other than a mapping, or a slice as something other than its elements.
func decodesItself(t reflect.Type) bool {
	if Properties.decoderOf(t) != "" {
		return t.Kind() == reflect.Struct || t.Kind() == reflect.Map || t.Kind() == reflect.Slice
	}
	return t.Kind() == reflect.Map && readsText(t)
}

// isAtom reports whether a struct is one value, as a time or a big.Int is.
func isAtom(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && (readsText(t) || !slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported))
}

// detach makes v share no memory that a decoder could write to.
func (p slot) detach(v reflect.Value) {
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
	case kind == reflect.Pointer && !isAtom(pointee(v.Type())):
		p.detach(own(v))
	case kind == reflect.Pointer, kind == reflect.Struct, kind == reflect.Map, kind == reflect.Slice, kind == reflect.Interface:
		v.SetZero()
	}
}

// A slot returns a part of a document, or nil if there is none. It is called only where
// the decoded value does not show what was written, which few configurations need.
type slot func() any

// replaces reports whether a list or a plain value is written here for a type
// that decodes itself. Nothing of the earlier value is then kept.
func (p slot) replaces(t reflect.Type) bool {
	return decodesItself(t) && p() != nil && reflect.TypeOf(p()).Kind() != reflect.Map
}

// fill gives v what base has and the document lacks. If fromZero, the decoder
// did not have base's plain values before it.
func (p slot) fill(v, base reflect.Value, fromZero bool) {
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
		if (fromZero || kind == reflect.Struct) && v.IsZero() && p() == nil {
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

func (p slot) fillMap(v, base reflect.Value) {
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

func (p slot) child(named func(string) bool) slot {
	return func() any {
		if mapping := reflect.ValueOf(p()); mapping.Kind() == reflect.Map {
			for key, value := range mapping.Seq2() {
				if named(fmt.Sprint(key)) {
					return value.Interface()
				}
			}
		}
		return nil
	}
}

var structTag = regexp.MustCompile(`\w+:"([^",]*)([^"]*)"`)

// field finds a struct's field by its name or by any of its tags, as the decoder's is not known.
func (p slot) field(f reflect.StructField) slot {
	names, inline := []string{f.Name}, false
	for _, tag := range structTag.FindAllStringSubmatch(string(f.Tag), -1) {
		inline = inline || strings.Contains(tag[2], "inline")
		if tag[1] != "" {
			names = append(names, tag[1])
		}
	}
	if inline || f.Anonymous && len(names) == 1 {
		return p
	}
	return p.child(func(key string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
	})
}
