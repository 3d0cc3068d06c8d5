package push

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/panics"
	"github.com/kongrant/kongrant/internal/pluginschema"
)

// Info is what a gateway says about itself.
type Info struct {
	Target  kongspec.Target
	Version string
	DBLess  bool
	// Schemas is for stage.Options. It stays the same while the gateway does.
	Schemas pluginschema.Set
}

// node is the answer to GET /.
type node struct {
	Version       string `json:"version"`
	Edition       string `json:"edition"`
	Configuration struct {
		Database string                `json:"database"`
		Flavor   kongspec.RouterFlavor `json:"router_flavor"`
		// BodyBuffer is an nginx size, such as 10m.
		BodyBuffer string `json:"nginx_admin_client_body_buffer_size"`
		// These are the seconds that a change in the database may take to reach each worker.
		Poll        float64 `json:"db_update_frequency"`
		Propagation float64 `json:"db_update_propagation"`
		Rebuild     float64 `json:"worker_state_update_frequency"`
	} `json:"configuration"`
	Plugins struct {
		Available map[string]jsontext.Value `json:"available_on_server"`
	} `json:"plugins"`

	schemas pluginschema.Set
	// controlPlane is set for Konnect.
	controlPlane string
}

func (n *node) dbless() bool { return n.Configuration.Database == "off" }

func (n *node) enterprise() bool {
	return n.Edition == "enterprise" || strings.Contains(n.Version, "enterprise") || strings.Count(n.Version, ".") == 3
}

// Inspect asks the gateway what it is. A repeat costs one request unless the gateway has changed.
func (g *Gateway) Inspect(ctx context.Context) (Info, error) {
	n, err := g.inspect(ctx)
	if err != nil {
		return Info{}, err
	}
	return Info{Version: n.Version, DBLess: n.dbless(), Schemas: n.schemas, Target: kongspec.Target{
		Edition: lo.Ternary(n.enterprise(), kongspec.Enterprise, kongspec.Community),
		Flavor:  cmp.Or(n.Configuration.Flavor, kongspec.TraditionalCompatible), Plugins: lo.Ternary(n.controlPlane == "", n.schemas.Traits(), nil),
	}}, nil
}

// identity returns what the gateway last said about itself.
func (g *Gateway) identity(ctx context.Context) (*node, error) {
	if n := g.node.Load(); n != nil {
		return n, nil
	}
	return g.inspect(ctx)
}

func (g *Gateway) inspect(ctx context.Context) (*node, error) {
	if n := g.node.Load(); n != nil && n.controlPlane != "" {
		return n, nil
	}
	n, err := get[node](ctx, g.admin, lo.Ternary(g.admin.Workspace() == "", "/", "/kong"))
	switch {
	case err != nil:
		return nil, err
	case n.Version == "" || n.Configuration.Database == "":
		return nil, fmt.Errorf("%s is not Kong's Admin API", g)
	case slices.Contains([]string{"0.", "1.", "2."}, n.Version[:min(2, len(n.Version))]):
		return nil, fmt.Errorf("%s runs Kong %s, and kongrant needs 3.0 or later", g, n.Version)
	}
	if old := g.node.Load(); old != nil && old.Version == n.Version && lo.ElementsMatch(lo.Keys(old.schemas), lo.Keys(n.Plugins.Available)) {
		n.schemas = old.schemas
	} else {
		served, err := g.readSchemas(ctx, lo.Keys(n.Plugins.Available))
		if err != nil {
			return nil, err
		}
		n.schemas = pluginschema.ParseAll(served)
	}
	g.node.Store(&n)
	return &n, nil
}

func (g *Gateway) readSchemas(ctx context.Context, types []string) (map[string]jsontext.Value, error) {
	schemas := make([]lo.Entry[string, jsontext.Value], len(types))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(g.admin.transport.MaxIdleConnsPerHost)
	for i, pluginType := range types {
		read := func() (err error) {
			schemas[i].Key = pluginType
			schemas[i].Value, err = get[jsontext.Value](ctx, g.admin, "/schemas/plugins/"+url.PathEscape(pluginType))
			return err
		}
		group.Go(panics.Guard(read))
	}
	err := group.Wait()
	return lo.FromEntries(schemas), err
}
