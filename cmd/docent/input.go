package main

import (
	"errors"
	"io"
	"os"
	"strings"

	"github.com/zkdocent/docent/client"
)

// readInput reads a file, or standard input for "-", up to what a znode can hold.
func readInput(name string) ([]byte, error) {
	in := os.Stdin
	if name != "-" {
		var err error
		if in, err = os.Open(name); err != nil { //nolint:gosec // the user names it
			return nil, err
		}
		defer in.Close()
	}
	data, err := io.ReadAll(io.LimitReader(in, client.DefaultMaxRequestSize+1))
	if len(data) > client.DefaultMaxRequestSize {
		return nil, exitf(exitBadData, "%s is over ZooKeeper's limit of %d bytes", in.Name(), client.DefaultMaxRequestSize)
	}
	return data, err
}

// readSetting keeps the file's name out of its error, in case the user gave the
// secret in its place.
func readSetting(flag, file string) ([]byte, error) {
	data, err := os.ReadFile(file) //nolint:gosec // the user names it
	if err != nil {
		return nil, usagef("--%s: cannot read the file: %v", flag, errors.Unwrap(err))
	}
	return []byte(strings.TrimPrefix(string(data), "\ufeff")), nil
}
