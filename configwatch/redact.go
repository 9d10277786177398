package configwatch

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	quotation = regexp.MustCompile("(?s)`.*`|\".*\"|'.*'")
	word      = regexp.MustCompile(`[\pL\pN]+`)
)

// blank stands for text that may be a secret.
const blank = "…"

// redact takes out of a foreign error's text whatever may come from source.
func redact(message, source string) string {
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

// keyName leaves out what a typo may have turned from a value into a key, as in
// {password:secret} and {password: sec,ret}.
func keyName(key *yaml.Node) string {
	if i := strings.IndexAny(key.Value, ":="); i >= 0 && key.Style&^yaml.FlowStyle == 0 {
		return key.Value[:i+1] + blank
	}
	if key.Style&yaml.FlowStyle != 0 { // it stands between braces with no value
		return blank
	}
	return key.Value
}

func allText(n *yaml.Node) string {
	parts := []string{n.Value}
	for _, child := range n.Content {
		parts = append(parts, allText(child))
	}
	return strings.Join(parts, " ")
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
