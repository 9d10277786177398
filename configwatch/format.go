package configwatch

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"reflect"
	"sync"

	"github.com/zkdocent/docent/configwatch/internal/tree"
)

// A Format decodes a document into the value that v points to. It is [YAML], [JSON],
// [Properties], or any other such function, like a TOML library's Unmarshal. It gets the
// bytes as they are stored, less a leading UTF-8 BOM, so they may be binary, and it may
// get a document more than once.
//
// A function that passes v on to one of this package's formats merges as that format
// does. The documents are then decoded together, in the call for the last of them.
type Format func(data []byte, v any) error

// YAML decodes one YAML document, with the struct tags and methods of go.yaml.in/yaml/v3.
// Outside lists, a key whose value is null counts as absent, as it does for [JSON].
func YAML(data []byte, v any) error { return decodeWith(tree.ParseYAML, data, v) }

// JSON decodes with the struct tags and methods of encoding/json. A number that goes into
// an interface becomes a [encoding/json.Number], which loses no digits. A [time.Duration]
// is written with a unit, as in "2s". A bare number is read as nanoseconds if it makes a
// whole number of milliseconds, and otherwise refused.
func JSON(data []byte, v any) error { return decodeWith(tree.ParseJSON, data, v) }

// Properties decodes a .properties file by the rules of java.util.Properties, and binds
// its names and values as Spring Boot does. A field's name is that of its yaml tag, or
// else of its json tag, or else its own.
func Properties(data []byte, v any) error { return decodeWith(tree.ParseProperties, data, v) }

const maxUnpacked = 8 << 20

// Gzip returns a format for documents that are compressed with gzip, as Curator does it.
// It refuses data that is not gzip, or that unpacks to more than 8 MiB.
func Gzip(format Format) Format {
	if format == nil {
		return nil
	}
	return func(data []byte, v any) error {
		if !tree.IsGzip(data) {
			return &DocumentError{Reason: "the data is not gzip"}
		}
		r, err := gzip.NewReader(bytes.NewReader(data))
		if err == nil {
			data, err = io.ReadAll(io.LimitReader(r, maxUnpacked+1))
		}
		if err != nil {
			return refuse("", fmt.Errorf("the gzip data is damaged: %w", err))
		}
		if len(data) > maxUnpacked {
			return refuse("", fmt.Errorf("the gzip data unpacks to more than %d MiB", maxUnpacked>>20))
		}
		if data, err = (Document{Data: data}).content(); err != nil {
			return err
		}
		return explain("", data, format(data, v))
	}
}

// receivers maps the pointer that a loader has given to a Format to the function that
// takes the document's tree. A Format has no other way back to its loader, since the
// pointer must be of the user's own type, on which a user's format may rely.
var receivers sync.Map // of func(*tree.Tree) error

func decodeWith(parse func([]byte) (*tree.Tree, error), data []byte, v any) error {
	target := reflect.ValueOf(v)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("cannot decode into a %T, which points to nothing", v)
	}
	if tree.IsGzip(data) {
		return refuse("", tree.ErrGzip)
	}
	text, err := Document{Data: data}.content()
	if err != nil {
		return err
	}
	t, err := parse(text)
	if err != nil {
		return explain("", text, err)
	}
	// A format that has put values there first wants the document decoded over them.
	if receive, ok := receivers.Load(v); ok && target.Elem().IsZero() {
		return explain("", text, receive.(func(*tree.Tree) error)(t))
	}
	if t.Empty() {
		return refuse("", ErrEmpty)
	}
	return explain("", text, tree.Bind(v, false, t))
}
