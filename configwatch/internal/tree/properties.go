package tree

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// AddProperty adds a property that has the znode or the variable at path to itself.
func (t *Tree) AddProperty(path, name, value string) {
	if t.Empty() {
		t.addDocument()
	}
	t.add(name, value).path = path
	t.usage.steps += stepsOf(name) // for Bind to check
}

func (t *Tree) addDocument() {
	d := t.startDocument()
	d.keep(&node{kind: mapping, source: d})
}

// add adds a property to the last document.
func (t *Tree) add(name, value string) *node {
	d := t.documents[len(t.documents)-1]
	n := &node{kind: yaml.ScalarNode, key: scalar{text: name, tag: textTag}, value: scalar{text: value, tag: textTag}, source: d}
	d.root.children = append(d.root.children, n)
	return n
}

// Environment makes a property of each variable, given as NAME=value, whose name has the prefix.
func Environment(variables []string, prefix string) *Tree {
	t := &Tree{Syntax: environment}
	for _, variable := range slices.Sorted(slices.Values(variables)) {
		name, value, _ := strings.Cut(variable, "=")
		if key, ok := strings.CutPrefix(name, prefix); ok {
			t.AddProperty("$"+name, strings.ReplaceAll(strings.ToLower(key), "_", "."), value)
		}
	}
	return t
}

var (
	lineEnds    = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	propertyKey = regexp.MustCompile(`^((?:[^\\=: \t\f]|\\.)*)[ \t\f]*[=:]?[ \t\f]*`)
	escape      = regexp.MustCompile(`(?:\\u[[:xdigit:]]{4})+|\\.`)
	controls    = strings.NewReplacer("t", "\t", "n", "\n", "r", "\r", "f", "\f")
)

// ParseProperties parses by the rules of java.util.Properties. As in Java's resource
// bundles, text that is not UTF-8 is ISO 8859-1.
func ParseProperties(data []byte) (*Tree, error) {
	t, text := &Tree{Syntax: Properties}, string(data)
	if isUTF16(data) || slices.Contains(data, 0) {
		return t, refuse(0, errors.New("the data is UTF-16 or binary; save it as UTF-8"))
	}
	if !utf8.Valid(data) {
		runes := make([]rune, len(data))
		for i, b := range data {
			runes[i] = rune(b)
		}
		text = string(runes)
	}
	var entry []byte // the lines so far of one property
	number, first := 0, 0
	var sections sectioner
	for line := range strings.SplitSeq(lineEnds.Replace(text)+"\n", "\n") {
		number++
		if len(entry) == 0 {
			first = number
			if sections.passesOver(line) {
				continue
			}
			if sections.takeBreak() || t.Empty() {
				t.addDocument()
			}
		}
		line = strings.TrimLeft(line, " \t\f")
		entry = append(entry, line...)
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			entry = entry[:len(entry)-1]
			continue
		}
		if err := t.addEntry(string(entry), first); err != nil {
			return t, err
		}
		entry = entry[:0]
	}
	return t, nil
}

// A sectioner finds the lines "#---" and "!---" that start a new document. As in Spring, such a line is
// only a comment if it is indented, comes straight after a comment with the same mark, or has a comment
// after it.
type sectioner struct {
	lastMark byte // of the last line, if that was a comment
	atBreak  bool
}

// passesOver reports whether the line is blank or a comment.
func (s *sectioner) passesOver(line string) bool {
	content := strings.TrimLeft(line, " \t\f")
	if content == "" || content[0] != '#' && content[0] != '!' {
		s.lastMark = 0
		return content == ""
	}
	s.atBreak = line[0] != s.lastMark && line[0] == content[0] && strings.TrimRight(line[1:], " \t\f") == "---"
	if !s.atBreak {
		s.lastMark = content[0]
	}
	return true
}

// takeBreak reports whether the next property starts a document.
func (s *sectioner) takeBreak() bool {
	atBreak := s.atBreak
	s.atBreak = false
	return atBreak
}

func (t *Tree) addEntry(entry string, line int) error {
	match := propertyKey.FindStringSubmatch(entry)
	key, keyOK := unescape(match[1])
	value, valueOK := unescape(entry[len(match[0]):])
	switch {
	case !keyOK || !valueOK:
		return refuse(line, errors.New(`\u needs four hexadecimal digits; write a backslash as \\`))
	case indentedInvisibly(match[1]) || strings.HasSuffix(match[1], "\u00a0"):
		return refuse(line, errors.New("there is a no-break space beside the key, which Java does not take for a space"))
	}
	n := t.add(strings.TrimSuffix(key, "[]"), value) // hosts[]=a,b is Spring's other way to write hosts=a,b.
	// The rest of a value whose line lacks its backslash reads as a key, with no separator or with base64's padding.
	n.line, n.suspect = line, !strings.ContainsAny(match[0][len(match[1]):], "=:") || strings.Trim(value, "=") == ""
	t.usage.values++ // The key counts too.
	return cmp.Or(n.count(0), n.countKey())
}

func unescape(text string) (_ string, ok bool) {
	ok = true
	if !strings.Contains(text, `\`) {
		return text, ok
	}
	text = escape.ReplaceAllStringFunc(text, func(match string) string {
		if match[1] != 'u' {
			return controls.Replace(match[1:])
		}
		var units []uint16 // taken together, as a character may need two
		for digits := range strings.SplitSeq(match[2:], `\u`) {
			unit, err := strconv.ParseUint(digits, 16, 16)
			units, ok = append(units, uint16(unit)), ok && err == nil
		}
		return string(utf16.Decode(units))
	})
	return text, ok
}
