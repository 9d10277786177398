package tree

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"
)

// ErrGzip refuses data that would be taken for broken text.
var ErrGzip = errors.New("the data is gzip, so its format must be wrapped in configwatch.Gzip")

var (
	errNotUTF8      = errors.New("the text is not UTF-8")
	errNoBreakSpace = errors.New("the key is indented with a no-break space")
)

// IsGzip reports whether data starts as gzip does, which no text does.
func IsGzip(data []byte) bool { return bytes.HasPrefix(data, []byte("\x1f\x8b")) }

func isUTF16(text []byte) bool {
	return bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff"))
}

// indentedInvisibly is true of a key that would pass for an unknown one.
func indentedInvisibly(key string) bool { return strings.HasPrefix(key, "\u00a0") }

func requireUTF8(text []byte) error {
	line := 0
	for content := range bytes.Lines(text) {
		line++
		if !utf8.Valid(content) {
			return refuse(line, errNotUTF8)
		}
	}
	return nil
}
