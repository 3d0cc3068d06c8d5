// Package version tells which build of kongrant is running.
package version

import "runtime/debug"

// Version is set by a release build, with
// -ldflags "-X github.com/kongrant/kongrant/internal/version.Version=v1.2.3".
var Version string

// String returns Version, else the module version that Go recorded in the binary.
func String() string {
	if Version != "" {
		return Version
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
