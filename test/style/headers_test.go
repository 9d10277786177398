package style

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// mentions reports whether any of the expressions occurs in node.
func mentions(node ast.Node, exprs []ast.Expr) bool {
	for n := range ast.Preorder(node) {
		e, ok := n.(ast.Expr)
		if ok && slices.ContainsFunc(exprs, func(other ast.Expr) bool { return types.ExprString(other) == types.ExprString(e) }) {
			return true
		}
	}
	return false
}

// isTested reports whether the header's statement, if any, only obtains a result that one of the conditions tests.
func isTested(header ast.Stmt, conditions ...ast.Expr) bool {
	if header == nil {
		return true
	}
	assign, ok := header.(*ast.AssignStmt)
	if !ok || len(assign.Rhs) > 1 {
		return false
	}
	call, isCall := assign.Rhs[0].(*ast.CallExpr)
	obtains := isCall && types.ExprString(call.Fun) != "append"
	if assign.Tok != token.DEFINE && (assign.Tok != token.ASSIGN || !obtains) {
		return false
	}
	return slices.ContainsFunc(conditions, func(c ast.Expr) bool { return c != nil && mentions(c, assign.Lhs) })
}

// isOnlyALoop reports whether the header declares one variable, if any, and steps only that.
func isOnlyALoop(loop *ast.ForStmt) bool {
	if loop.Init != nil {
		assign, ok := loop.Init.(*ast.AssignStmt)
		if !ok || len(assign.Rhs) > 1 || loop.Post == nil || !mentions(loop.Post, assign.Lhs) {
			return false
		}
	}
	step, ok := loop.Post.(*ast.AssignStmt)
	return !ok || len(step.Rhs) == 1
}

func isPlain(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.IfStmt:
		return isTested(n.Init, n.Cond)
	case *ast.SwitchStmt:
		conditions := []ast.Expr{n.Tag}
		for _, clause := range n.Body.List {
			conditions = append(conditions, clause.(*ast.CaseClause).List...)
		}
		return isTested(n.Init, conditions...)
	case *ast.ForStmt:
		return isOnlyALoop(n)
	default:
		return true
	}
}

// hiddenStatements returns where a file has a statement that hides in a header. The source is read if it is nil.
func hiddenStatements(t *testing.T, name string, source any) (positions []string) {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, name, source, parser.SkipObjectResolution)
	require.NoError(t, err)
	for node := range ast.Preorder(file) {
		if !isPlain(node) {
			positions = append(positions, files.Position(node.Pos()).String())
		}
	}
	return positions
}

func TestNoStatementHidesInAHeader(t *testing.T) {
	files := 0
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == "testdata" {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".go") {
			files++
			for _, position := range hiddenStatements(t, path, nil) {
				t.Errorf("%s: give this statement a line of its own", position)
			}
		}
		return nil
	})
	require.NoError(t, err)
	assert.Positive(t, files)
}

func TestHiddenStatementsAreToldFromTestedOnes(t *testing.T) {
	for header, hidden := range map[string]bool{
		"if err := f(); err != nil":           false,
		"if _, ok := m[k]; ok":                false,
		"if n, err = f(); err != nil":         false,
		"for i := 0; i < n; i++":              false,
		"if watch.Stop(); err != nil":         true,
		"if c.first = false; err != nil":      true,
		"if n++; n > 1":                       true,
		"if first = x == nil; first":          true,
		"if s = append(s, x); len(s) > 1":     true,
		"switch f(); ":                        true,
		"for failures := 0; ; ":               true,
		"for ; len(r) > 0; r[0], r = nil, r2": true,
	} {
		found := hiddenStatements(t, "", "package p; func f() { "+header+" {} }")
		assert.Equal(t, hidden, len(found) > 0, header)
	}
}
