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
)

// Info is what a gateway says about itself.
type Info struct {
	Target  kongspec.Target
	Version string
	DBLess  bool
}

// node is the answer to GET /.
type node struct {
	Version       string `json:"version"`
	Edition       string `json:"edition"`
	Configuration struct {
		Database string                `json:"database"`
		Flavor   kongspec.RouterFlavor `json:"router_flavor"`
		// These are the seconds that a change in the database may take to reach each worker.
		Poll        float64 `json:"db_update_frequency"`
		Propagation float64 `json:"db_update_propagation"`
		Rebuild     float64 `json:"worker_state_update_frequency"`
	} `json:"configuration"`
	Plugins struct {
		Available map[string]jsontext.Value `json:"available_on_server"`
	} `json:"plugins"`

	traits map[string]kongspec.PluginTraits
}

func (n *node) dbless() bool { return n.Configuration.Database == "off" }

// Inspect asks the gateway what it is. A repeat costs one request unless the gateway has changed.
func (g *Gateway) Inspect(ctx context.Context) (Info, error) {
	n, err := g.inspect(ctx)
	if err != nil {
		return Info{}, err
	}
	enterprise := n.Edition == "enterprise" || strings.Contains(n.Version, "enterprise") || strings.Count(n.Version, ".") == 3
	return Info{Version: n.Version, DBLess: n.dbless(), Target: kongspec.Target{
		Edition: lo.Ternary(enterprise, kongspec.Enterprise, kongspec.Community),
		Flavor:  cmp.Or(n.Configuration.Flavor, kongspec.TraditionalCompatible), Plugins: n.traits,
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
	n, err := get[node](ctx, g.admin, lo.Ternary(g.admin.Workspace() == "", "/", "/kong"))
	switch {
	case err != nil:
		return nil, err
	case n.Version == "" || n.Configuration.Database == "":
		return nil, fmt.Errorf("%s is not Kong's Admin API", g)
	case slices.Contains([]string{"0.", "1.", "2."}, n.Version[:min(2, len(n.Version))]):
		return nil, fmt.Errorf("%s runs Kong %s, and kongrant needs 3.0 or later", g, n.Version)
	}
	if old := g.node.Load(); old != nil && old.Version == n.Version && lo.ElementsMatch(lo.Keys(old.traits), lo.Keys(n.Plugins.Available)) {
		n.traits = old.traits
	} else if n.traits, err = g.readTraits(ctx, lo.Keys(n.Plugins.Available)); err != nil {
		return nil, err
	}
	g.node.Store(&n)
	return &n, nil
}

type pluginSchema struct {
	Fields []map[string]struct {
		// Eq is null for a reference that must not be set.
		Eq       jsontext.Value `json:"eq"`
		Elements struct {
			OneOf []jsontext.Value `json:"one_of"`
		} `json:"elements"`
	} `json:"fields"`
}

func (s pluginSchema) traits() kongspec.PluginTraits {
	fields := lo.Assign(s.Fields...)
	forbids := func(name string) bool { return fields[name].Eq.Kind() == 'n' }
	protocols := fields["protocols"].Elements.OneOf
	isStream := func(p jsontext.Value) bool {
		return slices.Contains(kongspec.StreamProtocols, strings.Trim(string(p), `"`))
	}
	return kongspec.PluginTraits{
		NoConsumer: forbids("consumer"), NoConsumerGroup: forbids("consumer_group"), NoRoute: forbids("route"), NoService: forbids("service"),
		HTTPOnly: len(protocols) > 0 && !slices.ContainsFunc(protocols, isStream),
	}
}

func (g *Gateway) readTraits(ctx context.Context, types []string) (map[string]kongspec.PluginTraits, error) {
	traits := make([]lo.Entry[string, kongspec.PluginTraits], len(types))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(g.admin.transport.MaxIdleConnsPerHost)
	for i, pluginType := range types {
		group.Go(func() error {
			schema, err := get[pluginSchema](ctx, g.admin, "/schemas/plugins/"+url.PathEscape(pluginType))
			traits[i].Key, traits[i].Value = pluginType, schema.traits()
			return err
		})
	}
	err := group.Wait()
	return lo.FromEntries(traits), err
}
