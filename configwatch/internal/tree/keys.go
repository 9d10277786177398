package tree

import (
	"regexp"
	"strings"
)

// cut takes the first part off a path such as a.b, a[0] or [a.b].c. Brackets nest, so the first part
// of [a[0].b].c is a[0].b.
func cut(path string) (first, rest string) {
	switch end := strings.IndexAny(path, ".["); {
	case end < 0:
		return path, ""
	case path[0] != '[':
		first, rest = path[:end], path[end:]
	default:
		first, rest = cutBrackets(path)
	}
	return first, strings.TrimPrefix(rest, ".")
}

// cutBrackets needs a path that starts with a bracket. If that is never closed, it reaches to the end.
func cutBrackets(path string) (inside, rest string) {
	end := closing(path, '[', ']')
	if end < 0 {
		return path[1:], ""
	}
	return path[1:end], path[end+1:]
}

// closing returns the index of the mark that closes the first opening one in text, or -1.
func closing(text string, opens, closes byte) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case opens:
			depth++
		case closes:
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

// isBracketed reports whether a key starts with a whole part in brackets, as [/api/**] and [a.b].c do, and
// [::1]:80 does not.
func isBracketed(key string) bool {
	if !strings.HasPrefix(key, "[") {
		return false
	}
	end := closing(key, '[', ']')
	return end == len(key)-1 || end > 0 && (key[end+1] == '.' || key[end+1] == '[')
}

func startsWithNumber(path string) bool {
	first, _ := cut(path)
	return first != "" && strings.Trim(first, "-0123456789") == ""
}

var spacers = strings.NewReplacer("-", "", "_", "", " ", "")

// relax makes max-pool-size, MAX_POOL_SIZE and maxPoolSize the same, as Spring does.
func relax(name string) string { return strings.ToLower(spacers.Replace(name)) }

var asDots = strings.NewReplacer(".[", ".", "[", ".", "]", "")

// relaxPath is relax for a path, which also makes a[0] and a.0 the same.
func relaxPath(path string) string { return strings.TrimPrefix(relax(asDots.Replace(path)), ".") }

// canonicalName matches the names that Spring looks up in any spelling. It takes all others as they are.
var canonicalName = regexp.MustCompile(`^[a-z0-9.\[\]-]*$`)
