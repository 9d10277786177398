package configwatch

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/zkdocent/docent/configwatch/internal/tree"
)

var errNotMapping = errors.New(`the document is not a mapping of keys to values, such as port: 80 in YAML or {"port": 80} in JSON`)

// Check reports whether data is a well-formed document that is not empty, a list
// or a plain value: almost any text is a plain value in YAML. If data fails, or
// the format panics, the error is a [*DocumentError]. It judges neither
// placeholders nor profiles, which depend on the service that reads the document.
func Check(format Format, data []byte) error {
	l, err := newLoader[any](format, options{rules: tree.Rules{FormOnly: true}})
	if err != nil {
		return err
	}
	value, err := l.load("", []Document{{Data: data}})
	if err != nil {
		return err
	}
	switch value.(type) { // a format may have a type of its own for mappings
	case []any, string, bool, int, int64, uint64, float64, json.Number, time.Time:
		return refuse("", errNotMapping)
	}
	return nil
}
