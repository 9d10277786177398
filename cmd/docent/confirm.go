package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func addYes(cmd *cobra.Command, yes *bool) {
	cmd.Flags().BoolVarP(yes, "yes", "y", false, "do not ask")
}

func canAsk() bool { return hasMode(os.Stdin, os.ModeCharDevice) }

// unconfirmed takes a phrase such as "breaking a lock".
func unconfirmed(deed string) error {
	return usagef("%s needs an answer at a terminal, or --yes", deed)
}

// confirm returns nil if the user agrees to the deed. The question must have been escaped.
func confirm(ctx context.Context, deed, question string) error {
	if !canAsk() {
		return unconfirmed(deed)
	}
	return interruptible(ctx, func() error {
		fmt.Fprint(os.Stderr, question, " [y/N] ")
		answer, err := bufio.NewReader(io.LimitReader(os.Stdin, 256)).ReadString('\n')
		if err != nil {
			fmt.Fprintln(os.Stderr)
			return unconfirmed(deed)
		}
		if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
			return errors.New("nothing was deleted")
		}
		return nil
	})
}
