package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	parser "go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

var (
	// The parser reads YAML 1.2, but refuses a directive that says so.
	yamlVersion = regexp.MustCompile(`\A((?:\s|[#%].*\n)*%YAML[ \t]+1\.)2\b`)
	// The parser copies the prefix of a %TAG directive into every node that uses it.
	longTagPrefix = regexp.MustCompile(`%TAG[ \t]+\S+[ \t]+\S{100}`)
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
	if err := screenYAML(text); err != nil {
		return t, refuse(0, err)
	}
	loader, err := parser.NewLoader(bytes.NewReader(yamlVersion.ReplaceAll(text, []byte("${1}1"))),
		parser.WithV3Defaults(), parser.WithPlugin(loaderlimits.New(loaderlimits.DepthFunc(checkDepth))))
	if err != nil {
		return t, err
	}
	for {
		var parsed parser.Node
		err := loader.Load(&parsed)
		if errors.Is(err, io.EOF) {
			return t, nil
		}
		if err != nil {
			return t, yamlError(text, err)
		}
		d := t.startDocument()
		root, err := d.expand(parsed.Content[0], 0)
		if err != nil {
			return t, err
		}
		d.keep(root)
	}
}

// screenYAML refuses text that could cost the parser too much. That builds a whole document before
// anything in it can be counted, and takes up to a kilobyte for each mark.
func screenYAML(text []byte) error {
	text = bytes.ReplaceAll(text, []byte{0}, nil) // Without its zeros, UTF-16 reads as ASCII.
	if countMarks(text) > maxMarks {
		return fmt.Errorf("it is too large: it has more than %d punctuation marks", maxMarks)
	}
	if longTagPrefix.Match(text) {
		return errors.New("a %TAG directive has a prefix of 100 characters or more")
	}
	return nil
}

// countMarks counts the punctuation that could start a token. Most marks cannot do so within a word.
func countMarks(text []byte) (marks int) {
	inWord := false
	for _, c := range string(text) {
		if strings.ContainsRune(",:[{", c) || !inWord && strings.ContainsRune(`-?&!*#"'%.`, c) {
			marks++
		}
		inWord = unicode.IsLetter(c) || unicode.IsDigit(c)
	}
	return marks
}

func checkDepth(depth int, _ *loaderlimits.DepthContext) error {
	if depth > maxDepth+1 {
		return errTooDeep
	}
	return nil
}

// expand copies what an alias refers to, so that an overlay changes only the place that it names.
func (d *document) expand(from *parser.Node, depth int) (*node, error) {
	if from.Kind == parser.AliasNode {
		from = from.Alias
	}
	as := yaml.Node{Kind: yaml.Kind(from.Kind), Style: yaml.Style(from.Style), Value: from.Value}
	if from.Style&parser.TaggedStyle != 0 || from.Tag == "!!merge" {
		as.Tag = from.Tag
	}
	n := &node{kind: as.Kind, value: scalar{as.Value, as.ShortTag(), as.Style}, source: d, line: from.Line}
	if err := n.count(depth); err != nil {
		return nil, err
	}
	for _, child := range from.Content {
		child, err := d.expand(child, depth+1)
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
