package tree

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"strings"
)

// Their texts do not name the placeholder, since that is part of a value, which may be a secret.
var (
	errUnfilled = errors.New(`a placeholder has no value and no default; to mean the text "${", write "\${"`)
	errCircular = errors.New("a placeholder refers to itself")
)

// A filler fills in placeholders such as ${db.host} and ${PORT:8080}, as Spring does. A name stands for
// the environment variable that is spelled so, or else for the strongest property.
type filler struct {
	variables *index // of WithEnv's prefix, which outrank the others
	index     *index
	usage     *usage

	filled  map[string]filling // by name, so a name that is used many times is filled in once
	pending map[string]bool    // the names that are being filled in
}

type filling struct {
	text  string
	found bool
	err   error
}

func newFiller(documents []*document, u *usage) *filler {
	var variables, others []*document
	for _, d := range documents {
		if d.Syntax == environment {
			variables = append(variables, d)
		} else {
			others = append(others, d)
		}
	}
	return &filler{
		variables: newIndex(variables, u), index: newIndex(others, u), usage: u,
		filled: make(map[string]filling), pending: make(map[string]bool),
	}
}

// fill leaves alone a "${" that is never closed, or has a backslash before it.
func (f *filler) fill(text string, depth int) (string, error) {
	if depth > maxDepth {
		return "", errTooDeep
	}
	err := f.usage.add(0, len(text))
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		end := -1
		if found {
			end = closing(text[len(before)+1:], '{', '}') - 1
		}
		if end < 0 {
			out.WriteString(text)
			return out.String(), nil
		}
		before, escaped := strings.CutSuffix(before, `\`)
		value, err := "${"+after[:end+1], error(nil)
		if !escaped {
			value, err = f.resolve(after[:end], depth)
		}
		err = cmp.Or(err, f.usage.add(0, len(value)))
		if err != nil {
			return "", err
		}
		out.WriteString(before)
		out.WriteString(value)
		text = after[end+1:]
	}
}

// resolve returns the value for what stands between the braces of a placeholder.
func (f *filler) resolve(inside string, depth int) (string, error) {
	name, fallback, hasFallback := cutOutsideBraces(inside)
	name, err := f.fill(name, depth+1)
	if err != nil {
		return "", err
	}
	switch value := f.lookUp(name, depth); {
	case value.found:
		return value.text, value.err
	case hasFallback:
		return f.fill(fallback, depth+1)
	default:
		return "", cmp.Or(f.usage.add(0, 0), errUnfilled) // A search finds nothing once it has passed the limit.
	}
}

// cutOutsideBraces cuts at the first colon that belongs to no inner placeholder.
func cutOutsideBraces(text string) (before, after string, found bool) {
	for i := 0; i < len(text); i++ {
		if text[i] == ':' {
			return text[:i], text[i+1:], true
		}
		if text[i] == '{' {
			i += closing(text[i:], '{', '}') // The caller has found all braces closed.
		}
	}
	return text, "", false
}

func (f *filler) lookUp(name string, depth int) filling {
	if f.pending[name] {
		return filling{found: true, err: errCircular}
	}
	value, known := f.filled[name]
	if !known {
		f.pending[name] = true
		value = f.read(name, depth)
		delete(f.pending, name)
		f.filled[name] = value
	}
	return value
}

func (f *filler) read(name string, depth int) filling {
	if err := f.usage.add(1, 0); err != nil {
		return filling{found: true, err: err}
	}
	if n := f.variables.value(strings.ReplaceAll(name, "-", ".")); n != nil {
		return filling{text: n.value.text, found: true}
	}
	if text, found := variable(name); found {
		return filling{text: text, found: true}
	}
	n := f.index.value(name)
	if n == nil || n.isNull() {
		return filling{found: n != nil}
	}
	number, err := strconv.ParseInt(n.value.text, 0, 64)
	if err == nil && n.value.tag == "!!int" { // YAML reads 1_000 and 010 otherwise than a property does.
		return filling{text: strconv.FormatInt(number, 10), found: true}
	}
	text, err := f.fill(n.value.text, depth+1)
	return filling{text, true, err}
}

var (
	dashesAsGaps  = strings.NewReplacer(".", "_", "-", "_")
	withoutDashes = strings.NewReplacer(".", "_", "-", "", "[", "_", "]", "")
)

// variable finds db.pool-size under that name, or as DB_POOLSIZE, DB_POOL_SIZE or db_pool_size.
func variable(name string) (string, bool) {
	gapped := dashesAsGaps.Replace(name)
	for _, spelling := range []string{name, strings.ToUpper(withoutDashes.Replace(name)), strings.ToUpper(gapped), gapped} {
		if text, found := os.LookupEnv(spelling); found {
			return text, true
		}
	}
	return "", false
}
