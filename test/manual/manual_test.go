// Package manual checks the manual: its Go compiles, and its links lead somewhere.
package manual

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	goBlock     = regexp.MustCompile("(?ms)^```go\n(.*?)^```")
	anyBlock    = regexp.MustCompile("(?ms)^```.*?^```|`[^`]*`")
	declaration = regexp.MustCompile(`\A(//.*\n)*(func|type) `)
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(text)
}

func glob(t *testing.T, pattern string) []string {
	names, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, names, pattern)
	return names
}

func pages(t *testing.T) []string {
	return slices.Concat(glob(t, "../../*.md"), glob(t, "../../*/*.md"), glob(t, "../*/*.md"))
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(anyBlock.ReplaceAllString(read(t, page), ""), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); !assert.NoError(t, err, page) || anchor == "" {
				continue
			}
			var anchors []string
			for _, h := range heading.FindAllStringSubmatch(read(t, target), -1) {
				anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
			}
			assert.Contains(t, anchors, anchor, "%s links to %s", page, target)
		}
	}
}

func TestGoBlocksCompile(t *testing.T) {
	checkGoBlocks(t, read(t, "testdata/prelude.go"), pages(t))
}

// A program that follows the manual of a release must still compile. Each release
// has a directory with its Go blocks and its prelude. Never edit those.
func TestReleasedGoBlocksCompile(t *testing.T) {
	for _, release := range glob(t, "testdata/released/*") {
		t.Run(filepath.Base(release), func(t *testing.T) {
			checkGoBlocks(t, read(t, release+"/prelude.go"), glob(t, release+"/*.md"))
		})
	}
}

// checkGoBlocks checks each block as the body of a function, or as declarations,
// behind the imports and names of the prelude. A block may leave variables unused. One that is
// a whole file is left to test/install, which builds and runs it.
func checkGoBlocks(t *testing.T, prelude string, pages []string) {
	files := token.NewFileSet()
	packages := importer.ForCompiler(files, "gc", compiledImports(t, prelude))
	check := func(page string, line int, block string) (errs []error) {
		source := "\n//line " + page + ":" + strconv.Itoa(line) + "\n" + block
		if !declaration.MatchString(block) {
			source = "func _() error {" + source + "return nil }"
		}
		file, err := parser.ParseFile(files, "prelude.go", prelude+source, 0)
		if err != nil {
			return []error{err}
		}
		config := types.Config{Importer: packages, Error: func(err error) {
			if !strings.Contains(err.Error(), "and not used") {
				errs = append(errs, err)
			}
		}}
		_, _ = config.Check("docs", files, []*ast.File{file}, nil) // which reports to Error
		return errs
	}

	require.NotEmpty(t, check("control", 1, "lock.New(c)\n"))
	for _, page := range pages {
		text := read(t, page)
		for _, at := range goBlock.FindAllStringSubmatchIndex(text, -1) {
			block := text[at[2]:at[3]]
			if strings.HasPrefix(block, "package ") {
				continue
			}
			for _, err := range check(page, 1+strings.Count(text[:at[2]], "\n"), block) {
				t.Error(err)
			}
		}
	}
}

// compiledImports builds the prelude's imports in contrib, which sees them all.
// It builds them as this test was built, since the other tests need those builds anyway.
func compiledImports(t *testing.T, prelude string) importer.Lookup {
	file, err := parser.ParseFile(token.NewFileSet(), "", prelude, parser.ImportsOnly)
	require.NoError(t, err)
	list := exec.Command("go", "list", "-export", "-f", "{{.ImportPath}}={{.Export}}")
	list.Args = append(list.Args, compilerFlags(t)...)
	for _, spec := range file.Imports {
		list.Args = append(list.Args, strings.Trim(spec.Path.Value, `"`))
	}
	list.Dir, list.Stderr = "../../contrib", t.Output()
	out, err := list.Output()
	require.NoError(t, err)

	archives := make(map[string]string)
	for line := range strings.Lines(string(out)) {
		path, archive, _ := strings.Cut(strings.TrimSpace(line), "=")
		archives[path] = archive
	}
	return func(path string) (io.ReadCloser, error) { return os.Open(archives[path]) }
}

// compilerFlags returns the flags with which this test was compiled.
func compilerFlags(t *testing.T) []string {
	build, ok := debug.ReadBuildInfo()
	require.True(t, ok)
	var flags []string
	for _, setting := range build.Settings {
		if setting.Key == "-race" || setting.Key == "-gcflags" {
			flags = append(flags, setting.Key+"="+setting.Value)
		}
	}
	return flags
}
