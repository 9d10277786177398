package configwatch

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var jsonSyntax = syntax{tag: "json", parse: parseJSON, decode: decodeJSON, explain: explainJSON, member: jsonMember}

var jsonCharacter = regexp.MustCompile(`character '.+?'+`)

func parseJSON(path string, text []byte) (*yaml.Node, error) {
	line := 0
	for content := range bytes.Lines(text) {
		if line++; !utf8.Valid(content) { // the decoder would put U+FFFD there
			return nil, refuse(path, line, errors.New("the text is not UTF-8"))
		}
	}
	var fault *json.SyntaxError
	if errors.As(json.Unmarshal(text, new(json.RawMessage)), &fault) {
		line := 1 + bytes.Count(text[:max(fault.Offset-1, 0)], []byte("\n"))
		return nil, &DocumentError{Path: path, Line: line, Reason: jsonCharacter.ReplaceAllString(fault.Error(), "character"), cause: fault}
	}
	p := &jsonParser{text: text, decoder: json.NewDecoder(bytes.NewReader(text)), line: 1}
	p.decoder.UseNumber()
	return p.value()
}

// A jsonParser builds the tree of a text that is known to be valid.
type jsonParser struct {
	text    []byte
	decoder *json.Decoder
	offset  int64
	line    int
}

func (p *jsonParser) value() (*yaml.Node, error) {
	token, err := p.decoder.Token()
	if err != nil {
		return nil, err
	}
	end := p.decoder.InputOffset()
	p.line += bytes.Count(p.text[p.offset:end], []byte("\n"))
	p.offset = end

	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line}
	switch token := token.(type) {
	case nil:
		n.Tag, n.Value = "!!null", "null"
	case string:
		n.Tag, n.Value = "!!str", token
	case json.Number:
		n.Value = token.String()
	case bool:
		n.Value = strconv.FormatBool(token)
	case json.Delim:
		if n.Kind = yaml.SequenceNode; token == '{' {
			n.Kind = yaml.MappingNode
		}
		for p.decoder.More() {
			child, err := p.value()
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, child)
		}
		_, err = p.decoder.Token()
	}
	return n, err
}

func decodeJSON(root *yaml.Node, v any, strict bool) error {
	root, err := withNanoseconds(root, reflect.TypeOf(v), false)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(appendJSON(nil, root)))
	decoder.UseNumber()
	if strict {
		decoder.DisallowUnknownFields()
	}
	return decoder.Decode(v)
}

func appendJSON(text []byte, n *yaml.Node) []byte {
	brackets, separators := "[]", ",,"
	switch {
	case n.Tag == "!!str":
		quoted, _ := json.Marshal(n.Value) // a string cannot fail
		return append(text, quoted...)
	case n.Kind == yaml.ScalarNode:
		return append(text, n.Value...)
	case n.Kind == yaml.MappingNode:
		brackets, separators = "{}", ",:"
	}
	text = append(text, brackets[0])
	for i, child := range n.Content {
		if i > 0 {
			text = append(text, separators[i%2])
		}
		text = appendJSON(text, child)
	}
	return append(text, brackets[1])
}

// jsonMember ignores case for a struct's fields, as the decoder does, but not for
// a map's keys.
func jsonMember(t reflect.Type, key string) (name string, member reflect.Type) {
	switch {
	case t == nil:
		return key, nil
	case t.Kind() == reflect.Pointer:
		return jsonMember(t.Elem(), key)
	case t.Kind() == reflect.Map:
		return key, t.Elem()
	case t.Kind() != reflect.Struct:
		return key, nil
	}
	field := jsonFieldsOf(t).find(key)
	return field.name, field.typ
}

func explainJSON(err error) (string, bool) {
	var mismatch *json.UnmarshalTypeError
	if errors.As(err, &mismatch) {
		return misfit(mismatch.Type.String()), true
	}
	return unknownKey, strings.HasPrefix(err.Error(), "json: unknown field ")
}
