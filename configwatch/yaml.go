package configwatch

import (
	"bytes"
	"errors"
	"io"
	"math"
	"reflect"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

var yamlSyntax = syntax{tag: "yaml", parse: parseYAML, decode: decodeYAML, explain: explainYAML, member: yamlMember}

func yamlMember(_ reflect.Type, key string) (string, reflect.Type) { return key, nil }

var (
	yamlPrefix     = regexp.MustCompile(`^yaml: (line \d+: )?`)
	yamlAnchor     = regexp.MustCompile(`anchor '.*'`)
	yamlMisfit     = regexp.MustCompile(`(?s)^line \d+: cannot unmarshal .* into (.+)$`)
	yamlUnknownKey = regexp.MustCompile(`(?s)^line \d+: field .* not found in type `)
)

func parseYAML(path string, text []byte) (*yaml.Node, error) {
	roots, err := yamlRoots(text)
	switch {
	case err != nil:
		// An unquoted password that starts with * reads as an anchor's name.
		reason := yamlAnchor.ReplaceAllString(yamlPrefix.ReplaceAllString(err.Error(), ""), "anchor")
		line := yamlErrorLine(text, err)
		return nil, &DocumentError{Path: path, Line: line, Reason: reason + invisibleCause(text, line), cause: err}
	case len(roots) > 1:
		return nil, refuse(path, roots[1].Line, errors.New("a second YAML document starts here; use an overlay"))
	case len(roots) == 0:
		return nil, nil
	}
	return roots[0], nil
}

// yamlRoots parses text, up to its second document that is not empty.
func yamlRoots(text []byte) (roots []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); len(roots) < 2; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if root := doc.Content[0]; root.Tag != "!!null" {
			roots = append(roots, root)
		}
	}
	return roots, nil
}

// yamlErrorLine finds the first line up to which text fails with err. The
// parser's own number is often missing, or that of the enclosing block.
func yamlErrorLine(text []byte, err error) int {
	ends := []int{0}
	for line := range bytes.Lines(text) {
		ends = append(ends, ends[len(ends)-1]+len(line))
	}
	return sort.Search(len(ends)-1, func(n int) bool {
		_, again := yamlRoots(text[:ends[n]])
		return again != nil && again.Error() == err.Error()
	})
}

// invisibleCause points out what looks like a space on a line, or just before.
func invisibleCause(text []byte, line int) string {
	near := bytes.Join(bytes.Split(text, []byte("\n"))[max(line-2, 0):line], nil)
	switch {
	case bytes.ContainsRune(near, '\t'):
		return "; there is a tab here, and YAML indents with spaces"
	case bytes.ContainsRune(near, '\u00a0'):
		return "; there is a no-break space here, which YAML does not take for a space"
	}
	return ""
}

func decodeYAML(root *yaml.Node, v any, strict bool) error {
	scratch := func() any { return reflect.New(reflect.TypeOf(v).Elem()).Interface() }
	if err := root.Decode(v); err != nil {
		return err
	}
	// The decoder would cut 1.5 down to fit an integer, but refuses NaN there.
	if probe := withFractionsAsNaN(root); probe != root {
		var mismatch *yaml.TypeError
		if errors.As(probe.Decode(scratch()), &mismatch) && strings.Contains(mismatch.Errors[0], "!!float `.nan`") {
			return mismatch
		}
	}
	if !strict {
		return nil
	}
	text, err := yaml.Marshal(restyled(root)) // only a decoder of text can be strict
	if err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	return decoder.Decode(scratch())
}

// restyled copies n in styles that read back the same. The encoder breaks some
// block scalars, and inside braces it quotes what is blank or has a colon.
func restyled(n *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: n.Kind, Style: n.Style &^ yaml.FlowStyle, Tag: n.Tag, Value: n.Value}
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.Contains(n.Value, "\n") {
		out.Style = n.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
	}
	for _, child := range n.Content {
		out.Content = append(out.Content, restyled(child))
	}
	return out
}

// withFractionsAsNaN returns n itself if it has no fractions.
func withFractionsAsNaN(n *yaml.Node) *yaml.Node {
	var number float64
	if n.Tag == "!!float" && n.Decode(&number) == nil && number != math.Trunc(number) {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: n.Tag, Value: ".nan", Line: n.Line}
	}
	result := n
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			continue
		}
		if probe := withFractionsAsNaN(child); probe != child {
			if result == n {
				result = &yaml.Node{Kind: n.Kind, Tag: n.Tag, Content: append([]*yaml.Node(nil), n.Content...)}
			}
			result.Content[i] = probe
		}
	}
	return result
}

func explainYAML(err error) (string, bool) {
	var mismatch *yaml.TypeError
	if !errors.As(err, &mismatch) || len(mismatch.Errors) == 0 {
		return "", false
	}
	if match := yamlMisfit.FindStringSubmatch(mismatch.Errors[0]); match != nil {
		return misfit(match[1]), true
	}
	return unknownKey, yamlUnknownKey.MatchString(mismatch.Errors[0])
}
