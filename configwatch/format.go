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
// [Properties], or any other such function. It gets the bytes as they are stored, less a
// leading UTF-8 BOM, so it can decrypt them. It may get a document more than once. A
// document with nothing but white space is empty in every format.
//
// A function that passes v on to one of this package's formats follows all the rules of that
// format. The documents are then decoded together, in the call for the last of them. After
// that call, v may share maps, slices and pointers with the defaults, so replace those
// instead of changing what they refer to.
//
// Any other function, such as a TOML library's Unmarshal, decodes each document by its own
// rules. It has to be strict, to accept CRLF and to bound its input by itself. To merge
// structs inside maps, or types that decode themselves, it must also be able to decode into
// a *map[string]any.
type Format func(data []byte, v any) error

// YAML decodes YAML, with the struct tags and methods of go.yaml.in/yaml/v3.
// It refuses a repeated key, and a fraction for an integer. A struct's
// inline map gets every key that is not exactly a field's name. [WithOverlay] says what a
// null means, and [WithProfiles] what several documents do.
//
// A plain value that does not fit its field is read as the text of [Properties]. So "8080" is a
// number, and a,b or a single value is a list. [WithPlaceholders] fills in placeholders.
func YAML(data []byte, v any) error { return decodeWith(tree.ParseYAML, data, v) }

// JSON decodes with the struct tags and methods of encoding/json. It refuses comments,
// trailing commas and a repeated key, and reads other values as [YAML] does. A number that goes
// into an interface becomes a [encoding/json.Number], which loses no digits.
//
// A bare number for a [time.Duration] is read as nanoseconds if it makes whole milliseconds,
// since json.Marshal writes a duration that way. Any other, such as 500, is refused.
func JSON(data []byte, v any) error { return decodeWith(tree.ParseJSON, data, v) }

// Properties decodes a .properties file by the rules of java.util.Properties. The text is
// UTF-8, or else ISO 8859-1, and the last of a repeated key counts. A field's name is that
// of its yaml tag, or else of its json tag, or else its own.
//
// Every value is text, which is converted as Spring Boot does it:
//
//   - A string, a []byte or an any takes the text as it is. Other types drop the space around it.
//   - A number is decimal, also with a leading zero. An integer may be hexadecimal after 0x or #.
//   - A bool is true, on, yes or 1, or else false, off, no or 0, in any case.
//   - A list is split at commas.
//   - A bare number for a [time.Duration] is milliseconds. If the Java field has a
//     @DurationUnit, write the unit.
//   - A type that decodes itself uses UnmarshalText, or else UnmarshalYAML, or else UnmarshalJSON.
//   - Empty text is an empty string or list, and puts any other plain value back to its default.
//     An element of a list has no default, so "ports=80," is refused for a list of numbers.
//
// It fills in placeholders as [WithPlaceholders] describes. A line "#---" starts another document;
// see [WithProfiles].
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
	return explain("", text, tree.Bind(v, tree.Rules{}, t))
}
