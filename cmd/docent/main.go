// Docent runs and inspects ZooKeeper recipes from a shell: locks, elections,
// configuration, services, counters, queues and barriers. It also lists znodes,
// and checks an ensemble's health.
//
//	docent lock run /locks/backup -- ./backup.sh
//
// See "docent help", and docs/cli.md in the repository.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/cmd/docent/internal/procgroup"
)

func main() {
	procgroup.Init()
	// A closed pipe is then an error, after which claims and holds are given back.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	stderr := newSpool(os.Stderr)
	a := app{connection: connection{stderr: stderr}}
	cmd, err := a.rootCommand().ExecuteC()
	if err != nil && !a.started {
		err = commandLineError(cmd.CommandPath(), err)
	}
	if err != nil && err.Error() != "" {
		a.say(errorLine.Replace(err.Error()))
	}
	stderr.flush()
	os.Exit(statusOf(err))
}

// An app is one invocation.
type app struct {
	connection
	stdout  io.Writer // set by connected, so that a signal ends a blocked write
	json    bool
	quiet   bool
	started bool // cobra has accepted the command line
}

func (a *app) rootCommand() *cobra.Command {
	root := commandGroup("docent", "Locks, elections and other ZooKeeper recipes, for scripts and for the person on call",
		a.lockCommand(), a.electCommand(), a.configCommand(), a.serviceCommand(),
		a.counterCommand(), a.queueCommand(), a.barrierCommand(), a.shardCommand(), a.scheduleCommand(),
		a.healthCommand(), a.lsCommand(), a.getCommand(), a.statCommand(), a.rmCommand())
	root.SilenceErrors, root.SilenceUsage = true, true
	flags := root.PersistentFlags()
	flags.AddFlagSet(a.connectionFlags())
	flags.BoolVar(&a.json, "json", false, "print results as JSON")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print no notes, such as whom a wait is for")
	a.addVersion(root)
	a.addHelp(root)
	return root
}

func commandGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		// Without a function, cobra would answer a misspelt subcommand with success.
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(commands...)
	return group
}

// command makes a subcommand. Its first argument completes as a znode if use
// calls it PATH.
func (a *app) command(use, short string, accepts cobra.PositionalArgs, run func(ctx context.Context, args []string) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: accepts, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			a.started = true
			return run(cmd.Context(), args)
		},
	}
	if strings.Contains(use, "PATH") {
		cmd.Args, cmd.ValidArgsFunction = cobra.MatchAll(accepts, startsWithPath), a.completePath
	}
	return cmd
}

// notef tells the user something that is neither a result nor an error.
func (a *app) notef(format string, args ...any) {
	if !a.quiet {
		a.say(fmt.Sprintf(format, args...))
	}
}

func argumentOr(args []string, i int, fallback string) string {
	if i < len(args) {
		return args[i]
	}
	return fallback
}
