// Package style checks the rules of CONTRIBUTING.md for which golangci-lint has no linter.
package style
