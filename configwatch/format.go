package configwatch

import (
	"reflect"
)

// A Format decodes a document into the value that v points to. It is [YAML],
// [JSON], or any other such function, like a TOML library's Unmarshal. It gets
// the bytes as they are stored, less a leading UTF-8 BOM, so they may be binary.
type Format func(data []byte, v any) error

// YAML decodes one YAML document, by the rules of go.yaml.in/yaml/v3. Outside
// lists, a key whose value is null counts as absent, as it does for [JSON].
func YAML(data []byte, v any) error { return decodeOne(yamlSyntax, data, v) }

// JSON decodes by the rules of encoding/json. A number that goes into an
// interface becomes a [encoding/json.Number], which loses no digits. A
// [time.Duration] is written with a unit, as in "2s". A bare number is read as
// nanoseconds if it makes a whole number of milliseconds, and otherwise refused.
func JSON(data []byte, v any) error { return decodeOne(jsonSyntax, data, v) }

// builtIn returns the syntax behind YAML or JSON, and nil for other formats.
// Theirs can be merged before they are decoded, and traced back to their lines.
func (f Format) builtIn() *syntax {
	switch reflect.ValueOf(f).Pointer() {
	case reflect.ValueOf(YAML).Pointer():
		return &yamlSyntax
	case reflect.ValueOf(JSON).Pointer():
		return &jsonSyntax
	}
	return nil
}

func decodeOne(s syntax, data []byte, v any) error {
	t, err := s.merge([]Document{{Data: data}}, nil)
	if err != nil {
		return err
	}
	return t.decode(v, false)
}
