package main

import (
	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/lock"
)

// A lockKey is the flag --key. The empty string is a key too.
type lockKey struct {
	key string
	set bool
}

func (k *lockKey) addTo(cmd *cobra.Command) {
	cmd.Flags().Var(k, "key", "use the lock of this key under PATH, as lock.NewKeyed does")
}

func (k *lockKey) Set(text string) error {
	k.key, k.set = text, true
	return nil
}

func (k *lockKey) String() string { return k.key }
func (*lockKey) Type() string     { return "key" }

// under returns the path of the lock that the command line names.
func (k *lockKey) under(dir string) string {
	if k.set {
		return lock.KeyPath(dir, k.key)
	}
	return dir
}
