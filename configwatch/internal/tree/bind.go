package tree

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Rules say how trees are bound.
type Rules struct {
	Strict       bool     // a key must have a field
	Placeholders bool     // are filled in in YAML and JSON too, and not only in properties
	Profiles     []string // choose among the documents of a source
	// FormOnly binds every document, and fills nothing in. It is for a check that is made away from the
	// services, whose profiles and environment are not known.
	FormOnly bool
	// OnValue, if it is not nil, hears of each plain value that is set.
	OnValue func(Value)
}

// A Value is one that has been set.
type Value struct {
	Place  *Place
	Text   string
	Value  any
	Source *Tree
}

// A binding is what all levels of one walk share.
type binding struct {
	Rules
	filler *filler
	usage  usage // starts as that of the largest source
	set    int   // how many values the walk has set, which tells whether a key has set anything
}

// A binder walks down a value and the node for it. Each level has a copy of its own.
type binder struct {
	*binding
	syntax Syntax
	fields map[reflect.Type]*fields
	depth  int
	inList bool // where there are no defaults, and a null is a value

	place *Place // of the value; it is kept only for OnValue
}

// Bind merges the trees, weakest first, over the value that target points to. It changes
// nothing that the value refers to.
func Bind(target any, rules Rules, trees ...*Tree) error {
	shared := &binding{Rules: rules}
	var documents []*document
	trees = slices.DeleteFunc(slices.Clone(trees), (*Tree).Empty)
	for _, t := range trees {
		documents = append(documents, t.documents...)
		shared.usage.values = max(shared.usage.values, t.usage.values)
		shared.usage.bytes = max(shared.usage.bytes, t.usage.bytes)
		shared.usage.steps += t.usage.steps // The mappings that they make are all in memory at once.
		if shared.usage.steps > maxSteps {
			return &Error{Path: t.Path, Reason: errTooLong.Error(), Cause: errTooLong}
		}
	}
	if !rules.FormOnly {
		var err error
		profiles := GivenProfiles(rules.Profiles)
		documents, err = activeDocuments(trees, profiles, &shared.usage)
		if err != nil {
			return err
		}
		shared.filler = newFiller(documents, &shared.usage)
		if len(profiles) > 0 {
			shared.filler.filled[activeKey] = filling{text: strings.Join(profiles, ","), found: true}
		}
	}
	return shared.bindDocuments(reflect.ValueOf(target).Elem(), documents)
}

// bindDocuments binds each run of documents with one syntax together, since the syntax decides which
// struct tags count.
func (shared *binding) bindDocuments(v reflect.Value, documents []*document) error {
	b := binder{binding: shared, syntax: Properties, fields: make(map[reflect.Type]*fields)}
	var roots []*node
	for i, d := range documents {
		switch {
		case len(roots) > 0 && roots[len(roots)-1].isMapping() && !d.root.isMapping():
			return d.root.fail("an overlay on a mapping must be a mapping", nil)
		case d.Syntax == environment:
		case len(roots) == 0:
			b.syntax = d.Syntax
		case d.Syntax != b.syntax:
			if err := shared.bindDocuments(v, documents[:i]); err != nil {
				return err
			}
			return shared.bindDocuments(v, documents[i:])
		}
		roots = append(roots, d.root)
	}
	return b.bind(v, b.merge(roots, v.Type()))
}

// at returns the binder for a part of the value.
func (b binder) at(key any, shown string) binder {
	if b.OnValue != nil {
		b.place = b.place.inner(fmt.Sprint(key), shown)
	}
	return b
}

// bind sets v to what n says. If n is nil, v stays as it is.
func (b binder) bind(v reflect.Value, n *node) error {
	b.depth++
	switch {
	case n == nil:
		return nil
	case n.fault != nil:
		return n.fail(n.fault.Error(), n.fault)
	case n.isNull():
		b.set++
		return b.delegate(v, n)
	case b.depth > maxDepth+1:
		return n.fail(errTooDeep.Error(), errTooDeep)
	case v.Kind() != reflect.Pointer:
		return b.bindValue(v, n)
	}
	// A pointer stays nil unless something is set behind it. The root always gets a value.
	target := reflect.New(v.Type()).Elem()
	target.Set(v)
	before := b.set
	err := b.bindValue(own(target), n)
	if b.set > before || b.depth == 1 {
		v.Set(target)
	}
	return err
}

// bindValue chooses the way to read n by the type of v, which is no pointer.
func (b binder) bindValue(v reflect.Value, n *node) error {
	t, kind := v.Type(), v.Kind()
	if n.isScalar() || t == durationType || t == timeType || b.syntax.decoderOf(t) != "" {
		return b.bindWhole(v, n)
	}
	if len(n.children) == 0 { // A "{}" or a "[]" is there on purpose.
		b.set++
	}
	switch {
	case kind == reflect.Interface && t.NumMethod() == 0:
		return b.bindAny(v, n)
	case kind == reflect.Slice, kind == reflect.Array:
		return b.bindList(v, n)
	case kind == reflect.Map && n.isMapping():
		return b.bindMap(v, t, n)
	case kind == reflect.Struct && n.isMapping():
		return b.bindStruct(v, n)
	}
	return n.misfit(t, "", nil)
}

// bindWhole sets a value that the walk does not go into.
func (b binder) bindWhole(v reflect.Value, n *node) (err error) {
	t := v.Type()
	decodesItself := b.syntax.decoderOf(t) != ""
	switch {
	case t == durationType, t == timeType:
		err = bindTemporal(v, n)
	case n.isText() && (readsText(t) || !decodesItself):
		err = b.bindText(v, n)
	case decodesItself || readsText(t):
		err = b.delegate(v, n)
	default:
		err = b.bindScalar(v, n)
	}
	b.set++
	if err == nil && b.OnValue != nil && v.CanInterface() {
		b.OnValue(Value{Place: b.place, Text: n.value.text, Value: v.Interface(), Source: n.source.Tree})
	}
	return err
}

// bindScalar reads a plain value of YAML or JSON by its own type. If that does not fit, it reads the value
// as the text of a property, so "8080" is a number and "a,b" is a list in every format.
func (b binder) bindScalar(v reflect.Value, n *node) error {
	refusal := b.delegate(v, n)
	isBytes := v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 // JSON has those in base64.
	if refusal == nil || isBytes && b.syntax == JSON {
		return refusal
	}
	text := *n
	text.value.tag = textTag
	err := b.bindText(v, &text)
	if err != nil && b.formOf(v.Type()) != list {
		return refusal
	}
	return err
}

func (n *node) misfit(t reflect.Type, hint string, cause error) error {
	return n.fail("the value does not fit the type "+t.String()+hint, cause)
}

// within puts a name before the key of an error on its way up.
func within(name string, err error) error {
	if e := new(Error); errors.As(err, &e) {
		e.Key = joinKeys(name, e.Key)
	}
	return err
}

func joinKeys(outer, inner string) string {
	if outer != "" && inner != "" && inner[0] != '[' {
		return outer + "." + inner
	}
	return outer + inner
}
