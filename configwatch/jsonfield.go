package configwatch

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// A jsonField is a struct's field as encoding/json sees it.
type jsonField struct {
	name   string
	typ    reflect.Type
	quoted bool // it has the option "string"
}

// jsonFields has outer fields first, since they hide those of embedded structs.
type jsonFields []jsonField

func jsonFieldsOf(t reflect.Type) (fields jsonFields) {
	structs := []reflect.Type{t}
	for next := 0; next < len(structs); next++ {
		for i := range structs[next].NumField() {
			f := structs[next].Field(i)
			tag, inner := strings.Split(f.Tag.Get("json"), ","), f.Type
			if inner.Kind() == reflect.Pointer {
				inner = inner.Elem()
			}
			switch embedded := f.Anonymous && inner.Kind() == reflect.Struct; {
			case f.Tag.Get("json") == "-", !f.IsExported() && !embedded:
			case !embedded || tag[0] != "":
				fields = append(fields, jsonField{cmp.Or(tag[0], f.Name), f.Type, slices.Contains(tag[1:], "string")})
			case !slices.Contains(structs, inner):
				structs = append(structs, inner)
			}
		}
	}
	return fields
}

// find prefers an exact name to one in another case. An unknown key has no type.
func (fields jsonFields) find(key string) jsonField {
	found := jsonField{name: key}
	for _, f := range fields {
		if f.name == key {
			return f
		}
		if found.typ == nil && strings.EqualFold(f.name, key) {
			found = f
		}
	}
	return found
}
