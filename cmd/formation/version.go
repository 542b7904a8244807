package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/formation-sdk/formation/internal/scaffold"
)

// version is set by "make install", through the linker.
var version string

// builtFrom returns the SDK that this program was built from, as far as it can tell.
func builtFrom() scaffold.SDK {
	var module debug.Module
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main
	}
	_, source, _, _ := runtime.Caller(0)
	return origin(module, version, source)
}

// origin reads the traces of a build: the main module, the version that the
// linker set, and the path that this file had.
func origin(module debug.Module, stamped, source string) scaffold.SDK {
	sdk := scaffold.SDK{Version: stamped}
	if module.Version != "(devel)" {
		sdk.Version = cmp.Or(stamped, module.Version)
	}
	switch {
	case module.Sum != "" && module.Replace == nil: // only a download has a checksum
		sdk.Version, sdk.Fetchable = module.Version, true
	case filepath.IsAbs(source): // it is not under -trimpath
		sdk.Dir = filepath.Join(source, "..", "..", "..")
	}
	return sdk
}

func versionCommand(name string) *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version, and where new projects get the SDK",
		Example:           fmt.Sprintf("  %s version", name),
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			sdk := builtFrom()
			source := cmp.Or(sdk.Dir, "unknown, so init needs --sdk")
			if sdk.Fetchable {
				source = scaffold.SDKModule + "@" + sdk.Version
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "formation %s\nSDK: %s\nGo:  %s %s/%s\n",
				cmp.Or(sdk.Version, "(devel)"), source, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
