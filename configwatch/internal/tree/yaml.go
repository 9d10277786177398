package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"
	parser "go.yaml.in/yaml/v4"
)

// maxMarks is the size of a znode, so only a compressed document can have more.
const maxMarks = 1 << 20

var (
	// The parser reads YAML 1.2, but refuses a directive that says so.
	yamlVersion = regexp.MustCompile(`\A((?:\s|[#%].*\n)*%YAML[ \t]+1\.)2\b`)
	// An unquoted password that starts with * reads as the name of an anchor.
	yamlAnchor = regexp.MustCompile(` '.*' referenced`)
)

// ParseYAML parses with version 4 of the library, which knows the line of every fault.
// Values are left to version 3, whose Node is what users' UnmarshalYAML methods take.
func ParseYAML(text []byte) (*Tree, error) {
	t := &Tree{Syntax: YAML}
	if err := requireUTF8(text); err != nil && !isUTF16(text) {
		return t, err
	}
	// The parser builds the whole tree before it can be counted, so a rough count comes first.
	marks := 0
	for _, mark := range []byte(",:-?[{") {
		marks += bytes.Count(text, []byte{mark})
	}
	if marks > maxMarks {
		return t, refuse(0, fmt.Errorf("it is too large: it has more than %d of the characters , : - ? [ and {", maxMarks))
	}
	decoder := parser.NewDecoder(bytes.NewReader(yamlVersion.ReplaceAll(text, []byte("${1}1"))))
	for {
		var doc parser.Node
		err := decoder.Decode(&doc)
		switch {
		case errors.Is(err, io.EOF):
			return t, nil
		case err != nil:
			return t, yamlError(text, err)
		case doc.Content[0].Tag == nullTag:
		case t.root != nil:
			return t, refuse(doc.Content[0].Line, errors.New("a second YAML document starts here; use an overlay"))
		default:
			if t.root, err = t.expand(doc.Content[0], 0); err != nil {
				return t, err
			}
		}
	}
}

// expand copies what an alias refers to, so that an overlay changes only the place that it names.
func (t *Tree) expand(from *parser.Node, depth int) (*node, error) {
	if from.Kind == parser.AliasNode {
		from = from.Alias
	}
	as := yaml.Node{Kind: yaml.Kind(from.Kind), Style: yaml.Style(from.Style), Value: from.Value}
	if from.Style&parser.TaggedStyle != 0 || from.Tag == "!!merge" {
		as.Tag = from.Tag
	}
	n := &node{kind: as.Kind, value: scalar{as.Value, as.ShortTag(), as.Style}, source: t, line: from.Line}
	if err := n.count(depth); err != nil {
		return nil, err
	}
	for _, child := range from.Content {
		child, err := t.expand(child, depth+1)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	if n.isMapping() {
		return n, n.pairUp()
	}
	return n, nil
}

func yamlError(text []byte, err error) error {
	fault := &parser.LoadError{Message: "the text is not YAML"}
	errors.As(err, &fault)
	if fault.Stage == parser.ReaderStage { // which counts only bytes
		fault.Mark.Line = 1 + bytes.Count(text[:min(fault.Mark.Index, len(text))], []byte("\n"))
	}
	lines := bytes.Split(text, []byte("\n"))
	line, reason := min(fault.Mark.Line, len(lines)), yamlAnchor.ReplaceAllString(fault.Message, "")
	if start := fault.ContextMark.Line; start > 0 && start < line {
		reason += fmt.Sprintf(", %s from line %d", fault.ContextMsg, start)
	}
	switch near := bytes.Join(lines[max(line-2, 0):line], nil); {
	case bytes.ContainsRune(near, '\t'):
		reason += "; there is a tab here, and YAML indents with spaces"
	case bytes.ContainsRune(near, '\u00a0'):
		reason += "; there is a no-break space here, which YAML does not take for a space"
	}
	return &Error{Line: line, Reason: reason, Cause: err}
}
