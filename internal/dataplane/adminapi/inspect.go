package adminapi

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/blang/semver/v4"
	"github.com/kong/go-database-reconciler/pkg/utils"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/pluginschema"
)

// Info is what a Kong node says about itself.
type Info struct {
	Target  kongspec.Target
	Version string
	SemVer  semver.Version
	DBLess  bool
	// Schemas is for translator.Target. It stays the same while the node does.
	Schemas pluginschema.Set
	// Propagation is how long a change in the database takes to reach every node with these settings. Their
	// workers start to load a route, a plugin or an upstream within RebuildPeriod of that, and anything else at once.
	Propagation, RebuildPeriod time.Duration

	// bodyBuffer is an nginx size, such as 10m.
	bodyBuffer string
	// controlPlane is set for Konnect.
	controlPlane string
}

// rootReply is the answer to GET /.
type rootReply struct {
	Version       string `json:"version"`
	Edition       string `json:"edition"`
	Configuration struct {
		Database   string                `json:"database"`
		Flavor     kongspec.RouterFlavor `json:"router_flavor"`
		BodyBuffer string                `json:"nginx_admin_client_body_buffer_size"`
		Lua        string                `json:"untrusted_lua"`
		// These are in seconds.
		Poll        float64 `json:"db_update_frequency"`
		Propagation float64 `json:"db_update_propagation"`
		Rebuild     float64 `json:"worker_state_update_frequency"`
	} `json:"configuration"`
	Plugins struct {
		Available map[string]jsontext.Value `json:"available_on_server"`
	} `json:"plugins"`
}

// Info returns the result of the last Inspect.
func (c *Client) Info() Info { return *c.info.Load() }

// Inspect asks the node what it is, and must succeed before a configuration is read or written. A repeat
// costs one request unless the node has changed.
func (c *Client) Inspect(ctx context.Context) (Info, error) {
	known := c.info.Load()
	if known != nil && known.controlPlane != "" {
		return *known, nil
	}
	endpoint := "/"
	if c.options.Workspace != "" {
		endpoint = "/kong"
	}
	root, err := get[rootReply](ctx, c, c.workspace+endpoint)
	settings, pluginTypes := root.Configuration, lo.Keys(root.Plugins.Available)
	version, badVersion := utils.ParseKongVersion(root.Version)
	switch {
	case err != nil:
		return Info{}, err
	case badVersion != nil || settings.Database == "":
		return Info{}, fmt.Errorf("%s is not Kong's Admin API", c)
	}
	if err := checkVersion(version, settings.Flavor); err != nil {
		return Info{}, fmt.Errorf("%s runs Kong %s, and %w", c, root.Version, err)
	}
	info := Info{
		Version: root.Version, SemVer: version, DBLess: settings.Database == "off", bodyBuffer: settings.BodyBuffer,
		Propagation:   time.Duration((settings.Poll + settings.Propagation) * float64(time.Second)),
		RebuildPeriod: time.Duration(settings.Rebuild * float64(time.Second)),
	}
	if known != nil && known.Version == root.Version && lo.ElementsMatch(lo.Keys(known.Schemas), pluginTypes) {
		info.Schemas = known.Schemas
	} else {
		served, err := c.readSchemas(ctx, pluginTypes)
		if err != nil {
			return Info{}, err
		}
		info.Schemas = pluginschema.ParseAll(served)
	}
	info.Target = kongspec.Target{Edition: kongspec.Community, Flavor: cmp.Or(settings.Flavor, kongspec.TraditionalCompatible), Plugins: info.Schemas.Traits()}
	info.Target.Database = !info.DBLess
	if settings.Lua == "off" {
		// Kong has them, and drops each request that they run for.
		delete(info.Target.Plugins, "pre-function")
		delete(info.Target.Plugins, "post-function")
	}
	if root.Edition == "enterprise" || strings.Contains(root.Version, "enterprise") || strings.Count(root.Version, ".") == 3 {
		info.Target.Edition = kongspec.Enterprise
	}
	c.info.Store(&info)
	return info, nil
}
