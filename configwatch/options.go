package configwatch

import (
	"fmt"
	"reflect"

	"github.com/zkdocent/docent/client"
)

// An Option configures [Watch].
type Option func(*options)

type options struct {
	overlays []string
	defaults any // a *T
	validate any // a func(T) error
	strict   bool
	wait     bool
	cache    cacheFile
}

// WithOverlay merges further documents over the first, in order. Mappings are
// merged key by key, and anything else is replaced. An overlay need not exist.
func WithOverlay(paths ...string) Option {
	return func(o *options) { o.overlays = append(o.overlays, paths...) }
}

// WithDefaults gives the values that the documents are merged over. They are
// never changed, but values from Get may share their maps and slices.
func WithDefaults[T any](defaults T) Option {
	return func(o *options) { o.defaults = &defaults }
}

// WithValidation refuses a merged value for which validate fails or panics. Its
// error is logged as it is, so keep secrets out of it.
func WithValidation[T any](validate func(T) error) Option {
	return func(o *options) { o.validate = validate }
}

// WithStrict refuses keys for which the type has no field. It needs [YAML] or
// [JSON]; another Format has to be strict by itself.
func WithStrict() Option {
	return func(o *options) { o.strict = true }
}

// WithWaiting makes Watch wait for a good configuration, where it would fail
// because the first is missing or bad.
func WithWaiting() Option {
	return func(o *options) { o.wait = true }
}

// WithCacheFile keeps the last good documents in a file that only its owner can
// read. Watch starts from there if ZooKeeper has no good configuration, or has
// not answered within two seconds. Each Config needs a file of its own.
func WithCacheFile(name string) Option {
	return func(o *options) { o.cache = cacheFile(name) }
}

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
