package tree

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	quotation = regexp.MustCompile("(?s)`.*`|\".*\"|'.*'")
	word      = regexp.MustCompile(`[\pL\pN]+`)
)

// blank stands for text that may be a secret.
const blank = "…"

// Redact takes out of a foreign error's text whatever may come from source.
func Redact(message, source string) string {
	secret := make(map[string]bool)
	for _, w := range word.FindAllString(source, -1) {
		secret[w] = true
	}
	message = word.ReplaceAllStringFunc(quotation.ReplaceAllString(message, blank), func(w string) string {
		if secret[w] {
			return blank
		}
		return w
	})
	return strings.Join(strings.Fields(message), " ")
}

// shown leaves out of a part of the node's key what a typo may have turned from a value
// into a key, as in {password:secret} and {password: sec,ret}.
func (n *node) shown(key string) string {
	if i := strings.IndexAny(key, ":="); i >= 0 && n.key.style == 0 {
		return key[:i+1] + blank
	}
	if n.suspect {
		return blank
	}
	return key
}

func allText(n *yaml.Node) string { return string(appendText(nil, n)) }

func appendText(text []byte, n *yaml.Node) []byte {
	text = append(append(text, n.Value...), ' ')
	if n.Style&yaml.TaggedStyle != 0 { // An unquoted password may start with "!".
		text = append(append(text, n.Tag...), ' ')
	}
	for _, child := range n.Content {
		text = appendText(text, child)
	}
	return text
}
