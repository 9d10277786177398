package configwatch

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"runtime"
	"runtime/debug"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch/internal/tree"
)

var errForeignFormat = fmt.Errorf(
	"%w: WithStrict, WithPlaceholders and WithProfiles need the format YAML, JSON or Properties, or one that wraps it", client.ErrBadArguments)

// A loader turns documents into a value that is fit for use.
type loader[T any] struct {
	format   Format
	contexts *contexts // if the documents are Spring's properties
	env      *tree.Tree
	defaults T
	validate func(T) error
	rules    tree.Rules
}

func newLoader[T any](format Format, o options) (l loader[T], err error) {
	defaults, defaultsFit := o.defaults.(*T)
	validate, validateFits := o.validate.(func(T) error)
	switch {
	case format == nil:
		return l, fmt.Errorf("%w: the format is nil", client.ErrBadArguments)
	case o.defaults != nil && !defaultsFit:
		return l, fmt.Errorf("%w: the defaults are not of the type %v", client.ErrBadArguments, reflect.TypeFor[T]())
	case o.validate != nil && !validateFits:
		return l, fmt.Errorf("%w: the validation does not take a %v", client.ErrBadArguments, reflect.TypeFor[T]())
	case defaultsFit:
		l.defaults = *defaults
	}
	l.format = format
	l.env = o.env
	l.validate = validate
	l.rules = o.rules
	return l, nil
}

// load blames a fault of the merged value on path.
func (l loader[T]) load(path string, docs []Document) (value T, err error) {
	defer containPanic(path, &err)
	if value, err = l.decode(docs); err != nil || l.validate == nil {
		return value, err
	}
	if err := l.validate(value); err != nil {
		return value, refuse(path, fmt.Errorf("validation failed: %w", err))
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

// decode lays the documents over the defaults, in order, and the environment over them.
func (l loader[T]) decode(docs []Document) (T, error) {
	value, trees := l.defaults, []*tree.Tree(nil) // the trees are yet to be bound to the value
	bind := func(v *T, trees ...*tree.Tree) error { return explain("", nil, tree.Bind(v, l.rules, trees...)) }
	if l.contexts != nil {
		return l.decodeSpring(docs)
	}
	needsTree := l.rules.Strict || l.rules.Placeholders || len(l.rules.Profiles) > 0
	for i, doc := range docs {
		text, err := doc.content()
		if err != nil {
			return value, err
		}
		last, given := i == len(docs)-1, trees
		result, err := l.call(text, func(t *tree.Tree, v *T) error {
			t.Path = doc.Path
			given = append(given, t)
			if i == 0 && t.Empty() {
				return refuse(doc.Path, ErrEmpty)
			} else if !last {
				return nil
			}
			*v = value
			return bind(v, append(given, l.env)...)
		})
		switch gaveTree := len(given) > len(trees); {
		case gaveTree && last, needsTree && err != nil:
			return result, explain(doc.Path, text, err)
		case gaveTree && err == nil:
			trees = given
			continue
		case needsTree:
			return value, errForeignFormat
		}
		// The format decodes by itself, so it needs the value so far.
		earlier := bind(&value, trees...)
		err = tree.LayOver(&value, func(v any) error { return l.format(bytes.Clone(text), v) })
		trees = nil
		if err != nil || earlier != nil {
			return value, cmp.Or(explain(doc.Path, text, err), earlier)
		}
	}
	err := bind(&value, l.env)
	return value, err
}

// call runs the format on a zero value. If the format passes that on to one of this
// package's, receive gets the document's tree.
func (l loader[T]) call(text []byte, receive func(*tree.Tree, *T) error) (T, error) {
	target := new(struct {
		value T
		_     byte // gives an empty T an address of its own
	})
	receivers.Store(&target.value, func(t *tree.Tree) error { return receive(t, &target.value) })
	defer receivers.Delete(&target.value)
	err := l.format(bytes.Clone(text), &target.value)
	return target.value, err
}
