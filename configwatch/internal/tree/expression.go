package tree

import "strings"

// An expression is one of Spring's conditions on profiles, such as "prod & (eu | !cloud)", as far as it has
// yet to be read. Each method reads a part of it, and reports whether that is true and well-formed.
type expression struct {
	rest   string
	active map[string]bool
}

func (e *expression) whole() (value, ok bool) {
	value, ok = e.chain(0)
	return value, ok && strings.TrimSpace(e.rest) == ""
}

// chain reads operands that are joined by one kind of operator. Spring refuses a mix without brackets.
func (e *expression) chain(depth int) (value, ok bool) {
	value, ok = e.operand(depth)
	operator := "&"
	if strings.HasPrefix(strings.TrimSpace(e.rest), "|") {
		operator = "|"
	}
	for ok && e.take(operator) {
		var next bool
		next, ok = e.operand(depth)
		if operator == "&" {
			value = value && next
		} else {
			value = value || next
		}
	}
	return value, ok
}

func (e *expression) operand(depth int) (value, ok bool) {
	switch {
	case depth > maxDepth:
		return false, false
	case e.take("!"):
		value, ok = e.operand(depth + 1)
		return !value, ok
	case e.take("("):
		value, ok = e.chain(depth + 1)
		return value, ok && e.take(")")
	}
	end := strings.IndexAny(e.rest, "()&|!")
	if end < 0 {
		end = len(e.rest)
	}
	name := strings.TrimSpace(e.rest[:end])
	e.rest = e.rest[end:]
	return e.active[name], name != "" && !strings.Contains(name, "${")
}

func (e *expression) take(token string) (found bool) {
	e.rest, found = strings.CutPrefix(strings.TrimLeft(e.rest, " \t\n"), token)
	return found
}
