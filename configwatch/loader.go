package configwatch

import (
	"bytes"
	"fmt"
	"reflect"
	"runtime"
	"runtime/debug"

	"github.com/zkdocent/docent/client"
)

// A loader turns documents into a value that is fit for use.
type loader[T any] struct {
	format   Format
	defaults T
	validate func(T) error
	strict   bool
}

func newLoader[T any](format Format, o options) (l loader[T], err error) {
	defaults, defaultsFit := o.defaults.(*T)
	validate, validateFits := o.validate.(func(T) error)
	switch {
	case format == nil:
		return l, fmt.Errorf("%w: the format is nil", client.ErrBadArguments)
	case o.strict && format.builtIn() == nil:
		return l, fmt.Errorf("%w: WithStrict needs the format YAML or JSON", client.ErrBadArguments)
	case o.defaults != nil && !defaultsFit:
		return l, fmt.Errorf("%w: the defaults are not of the type %v", client.ErrBadArguments, reflect.TypeFor[T]())
	case o.validate != nil && !validateFits:
		return l, fmt.Errorf("%w: the validation does not take a %v", client.ErrBadArguments, reflect.TypeFor[T]())
	case defaultsFit:
		l.defaults = *defaults
	}
	l.format, l.validate, l.strict = format, validate, o.strict
	return l, nil
}

func (l loader[T]) load(docs []Document) (value T, err error) {
	defer containPanic(docs[0].Path, &err)
	if value, err = decode(l.format, docs, l.defaults, l.strict); err != nil || l.validate == nil {
		return value, err
	}
	if err := l.validate(value); err != nil {
		return value, refuse(docs[0].Path, 0, fmt.Errorf("validation failed: %w", err))
	}
	return value, nil
}

// containPanic turns a panic in a user's decoder or validation into a refusal:
// one bad document must not crash every service that shares it.
func containPanic(path string, err *error) {
	value := recover()
	if value == nil {
		return
	}
	what := fmt.Sprintf("a value of type %T", value)
	if fault, ok := value.(runtime.Error); ok {
		what = fault.Error()
	}
	*err = &DocumentError{
		Path:   path,
		Reason: "decoding or validation panicked with " + what,
		cause:  fmt.Errorf("panic: %v\n%s", value, debug.Stack()),
	}
}

// decode lays the documents over the defaults, in order.
func decode[T any](format Format, docs []Document, defaults T, strict bool) (value T, err error) {
	if s := format.builtIn(); s != nil {
		t, err := s.merge(docs, reflect.TypeFor[T]())
		if err != nil {
			return value, err
		}
		return layOver(defaults, s.tag, func(v any) error { return t.decode(v, strict) })
	}
	value = defaults
	for _, doc := range docs {
		text, err := doc.content()
		if err != nil {
			return value, err
		}
		if value, err = layOver(value, "", func(v any) error { return format(bytes.Clone(text), v) }); err != nil {
			return value, foreignError(doc.Path, text, err)
		}
	}
	return value, nil
}
