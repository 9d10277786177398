package configwatch

import (
	"bytes"
	"errors"
	"reflect"
	"regexp"
	"strconv"
)

// A Format decodes a text document into the value that v points to. It is
// [YAML], [JSON], or any other such function, like a TOML library's Unmarshal.
type Format func(data []byte, v any) error

// YAML decodes one YAML document, by the rules of go.yaml.in/yaml/v3. Outside
// lists, a key whose value is null counts as absent, as it does for [JSON].
func YAML(data []byte, v any) error { return decodeOne(yamlSyntax, data, v) }

// JSON decodes by the rules of encoding/json. A number that goes into an
// interface becomes a [encoding/json.Number], which loses no digits.
func JSON(data []byte, v any) error { return decodeOne(jsonSyntax, data, v) }

// Check reports whether data is a well-formed document that is not empty. If it
// is not, or the format panics, the error is a [*DocumentError].
func Check(format Format, data []byte) error {
	l, err := newLoader[any](format, options{})
	if err == nil {
		_, err = l.load([]Document{{Data: data}})
	}
	return err
}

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

// cleanText returns a copy of the document without a BOM or CRLF.
func (d Document) cleanText() ([]byte, error) {
	text := bytes.ReplaceAll(bytes.TrimPrefix(d.Data, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, refuse(d.Path, 0, ErrEmpty)
	}
	return text, nil
}

func decodeOne(s syntax, data []byte, v any) error {
	t, err := s.merge([]Document{{Data: data}}, nil)
	if err != nil {
		return err
	}
	return t.decode(v, false)
}

// decode lays the documents over the defaults, in order.
func decode[T any](format Format, docs []Document, defaults T, strict bool) (value T, err error) {
	if s := format.builtIn(); s != nil {
		t, err := s.merge(docs, reflect.TypeFor[T]())
		if err != nil {
			return value, err
		}
		return layOver(defaults, s.tag, func(v any) error { return t.decode(v, strict) })
	}
	value = defaults
	for _, doc := range docs {
		text, err := doc.cleanText()
		if err != nil {
			return value, err
		}
		if value, err = layOver(value, "", func(v any) error { return format(bytes.Clone(text), v) }); err != nil {
			return value, foreignError(doc.Path, text, err)
		}
	}
	return value, nil
}

var lineMention = regexp.MustCompile(`(?i)\bline (\d+):?`)

// foreignError reports the failure of a user's Format.
func foreignError(path string, text []byte, err error) error {
	var own *DocumentError
	if errors.As(err, &own) { // it has wrapped YAML or JSON
		located := *own
		located.Path = path
		return &located
	}
	message, line := err.Error(), 0
	if mention := lineMention.FindStringSubmatch(message); mention != nil {
		line, _ = strconv.Atoi(mention[1])
	}
	reason := redact(lineMention.ReplaceAllString(message, ""), string(text))
	return &DocumentError{Path: path, Line: line, Reason: reason, cause: err}
}
