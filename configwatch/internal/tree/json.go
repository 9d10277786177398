package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// ParseJSON parses by the rules of encoding/json.
func ParseJSON(text []byte) (*Tree, error) {
	t := &Tree{Syntax: JSON}
	if err := requireUTF8(text); err != nil { // the decoder would put U+FFFD there
		return t, err
	}
	if fault := new(json.SyntaxError); errors.As(json.Unmarshal(text, new(json.RawMessage)), &fault) {
		return t, jsonError(text, fault)
	}
	p := &jsonParser{document: t.startDocument(), text: text, decoder: json.NewDecoder(bytes.NewReader(text)), line: 1}
	p.decoder.UseNumber()
	root, err := p.value(0)
	if err == nil {
		p.document.keep(root)
	}
	return t, err
}

var jsonCharacter = regexp.MustCompile(` '.+?'+`)

func jsonError(text []byte, fault *json.SyntaxError) error {
	at := max(fault.Offset-1, 0)
	before, rest, reason := text[:at], text[at:], jsonCharacter.ReplaceAllString(fault.Error(), "")
	starts := func(prefix string) bool { return bytes.HasPrefix(rest, []byte(prefix)) }
	switch trimmed := bytes.TrimRight(before, " \t\r\n"); {
	case starts("//"), starts("/*"), starts("#"):
		reason = "JSON has no comments"
	case (starts("}") || starts("]")) && bytes.HasSuffix(trimmed, []byte(",")):
		before, reason = trimmed, "JSON allows no trailing comma"
	case starts("'"), starts("“"), starts("”"):
		reason = "JSON takes only straight double quotes"
	case starts("NaN"), starts("Infinity"):
		reason = "JSON has no NaN or Infinity"
	case starts("\u00a0"):
		reason = "there is a no-break space here, which JSON does not take for a space"
	}
	return &Error{Line: 1 + bytes.Count(before, []byte("\n")), Reason: reason, Cause: fault}
}

// A jsonParser builds the tree of a text that is known to be valid.
type jsonParser struct {
	document *document
	text     []byte
	decoder  *json.Decoder
	offset   int64
	line     int
}

func (p *jsonParser) value(depth int) (*node, error) {
	token, err := p.decoder.Token()
	if err != nil {
		return nil, err
	}
	end := p.decoder.InputOffset()
	p.line += bytes.Count(p.text[p.offset:end], []byte("\n"))
	p.offset = end

	n := &node{kind: yaml.ScalarNode, source: p.document, line: p.line}
	switch token := token.(type) {
	case nil:
		n.value = scalar{text: "null", tag: nullTag}
	case string:
		n.value = scalar{text: token, tag: stringTag}
	case json.Delim:
		n.kind = sequence
	default:
		n.value.text = fmt.Sprint(token)
	}
	if err := n.count(depth); err != nil || n.kind == yaml.ScalarNode {
		return n, err
	}
	for p.decoder.More() {
		child, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	if _, err = p.decoder.Token(); err != nil || token == json.Delim('[') {
		return n, err
	}
	n.kind = mapping
	return n, n.pairUp()
}

// appendJSON writes a value out for encoding/json, which decodes only text.
func appendJSON(text []byte, n *yaml.Node, isKey bool) []byte {
	brackets, separators := "[]", ",,"
	switch {
	case n.Kind == mapping:
		brackets, separators = "{}", ",:"
	case n.Kind == sequence:
	case !isKey && n.Tag != stringTag && json.Valid([]byte(n.Value)):
		return append(text, n.Value...)
	default:
		quoted, _ := json.Marshal(n.Value) // a string cannot fail
		return append(text, quoted...)
	}
	text = append(text, brackets[0])
	for i, child := range n.Content {
		if i > 0 {
			text = append(text, separators[i%2])
		}
		text = appendJSON(text, child, n.Kind == mapping && i%2 == 0)
	}
	return append(text, brackets[1])
}
