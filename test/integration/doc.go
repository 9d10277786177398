// Package integration holds the tests that span packages: recipes on failing
// ensembles, and beside real Curator.
package integration
