package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// addVersion has a flag of its own, since cobra's would not heed --json.
func (a *app) addVersion(root *cobra.Command) {
	wanted := root.Flags().Bool("version", false, "print the version")
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if !*wanted {
			return cmd.Help()
		}
		a.started, a.stdout = true, os.Stdout
		var version string
		if info, ok := debug.ReadBuildInfo(); ok {
			version = info.Main.Version
			for _, setting := range info.Settings {
				if setting.Key == "vcs.revision" && version == "(devel)" {
					version = fmt.Sprintf("(devel, commit %.12s)", setting.Value)
				}
			}
		}
		version, platform := cmp.Or(version, "(devel)"), runtime.GOOS+"/"+runtime.GOARCH
		if a.json {
			return a.printJSON(map[string]string{"version": version, "go": runtime.Version(), "platform": platform})
		}
		_, err := fmt.Fprintln(a.stdout, "docent", version, runtime.Version(), platform)
		return err
	}
}
