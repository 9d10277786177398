package main

import (
	"embed"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// helpFiles has the long help of "docent lock run" in help/docent-lock-run.txt, and so on.
//
//go:embed help
var helpFiles embed.FS

// addHelp adds the topics, and gives each command its long help.
func (a *app) addHelp(root *cobra.Command) {
	connecting := &cobra.Command{Use: "connecting", Short: "Servers, timeouts, logins and TLS"}
	root.AddCommand(connecting,
		&cobra.Command{Use: "running", Short: "How a command runs under a lock: signals, the terminal, its environment"},
		&cobra.Command{Use: "output", Short: "JSON, escaping, notes, progress and blocked streams"},
		&cobra.Command{Use: "statuses", Short: "The exit statuses"})
	addLongHelp(root)
	connecting.Long += "\nFlags:\n" + a.flags.FlagUsagesWrapped(100)

	// The flags for connecting would bury each command's own, so they have a topic.
	cobra.AddTemplateFunc("withoutConnecting", func(flags *pflag.FlagSet) string {
		rest := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Name == "servers" || a.flags.Lookup(flag.Name) == nil {
				rest.AddFlag(flag)
			}
		})
		return rest.FlagUsages()
	})
	root.SetUsageTemplate(strings.NewReplacer(
		".LocalFlags.FlagUsages", "withoutConnecting .LocalFlags",
		".InheritedFlags.FlagUsages", "withoutConnecting .InheritedFlags",
		"{{rpad .CommandPath .CommandPathPadding}}", "docent help {{rpad .Name .NamePadding}}",
	).Replace(root.UsageTemplate()) + "\nSee \"docent help connecting\" for the flags for timeouts, logins and TLS.\n")
}

func addLongHelp(cmd *cobra.Command) {
	if text, err := helpFiles.ReadFile("help/" + strings.ReplaceAll(cmd.CommandPath(), " ", "-") + ".txt"); err == nil {
		cmd.Long = cmd.Short + ".\n\n" + string(text)
	}
	for _, sub := range cmd.Commands() {
		addLongHelp(sub)
	}
}
