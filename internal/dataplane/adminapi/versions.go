package adminapi

import (
	"errors"

	"github.com/blang/semver/v4"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// checkVersion refuses a Kong for which a configuration could be wrong.
func checkVersion(version semver.Version, flavor kongspec.RouterFlavor) error {
	switch {
	case version.Major != 3 || version.Minor < 4:
		return errors.New("kongrant supports Kong 3.4 and the later releases of 3")
	case flavor == kongspec.Expressions && version.Minor < 7:
		// Before that, this router takes no route with hosts and paths.
		return errors.New("with router_flavor expressions kongrant needs 3.7 or later; upgrade Kong, or choose traditional_compatible")
	}
	return nil
}
