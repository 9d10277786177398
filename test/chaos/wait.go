package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// eventually waits until check passes, and otherwise returns its last complaint.
func eventually(ctx context.Context, failure string, check func(context.Context) error) error {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for err := check(ctx); err != nil; err = check(ctx) {
		if !sleep(waiting, 50*time.Millisecond) {
			return fmt.Errorf("%s, for %v: %w", failure, patience, err)
		}
	}
	return nil
}

// listed makes an error of the culprits, if there are any.
func listed(culprits []string) error {
	if len(culprits) == 0 {
		return nil
	}
	return errors.New(strings.Join(culprits, ", "))
}

// sleep reports false if ctx has ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
