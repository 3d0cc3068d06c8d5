package adminapi

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/pluginschema"
	"github.com/kongrant/kongrant/internal/store"
)

// Catalog returns the node's schemas in the form that users save.
func (c *Client) Catalog(ctx context.Context) (*pluginschema.Catalog, error) {
	info, err := c.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	served, err := c.readSchemas(ctx, lo.Keys(info.Schemas))
	return &pluginschema.Catalog{Version: pluginschema.FormatVersion, KongVersion: info.Version, Edition: info.Target.Edition, Plugins: served}, err
}

func (c *Client) readSchemas(ctx context.Context, types []string) (map[string]jsontext.Value, error) {
	schemas, err := askEach(ctx, c, types, func(ctx context.Context, pluginType string) (lo.Entry[string, jsontext.Value], error) {
		schema, err := get[jsontext.Value](ctx, c, c.workspace+"/schemas/plugins/"+url.PathEscape(pluginType))
		return lo.Entry[string, jsontext.Value]{Key: pluginType, Value: schema}, err
	})
	return lo.FromEntries(schemas), err
}

// ValidatePlugins has Kong run the checks of config that a served schema does not show. It
// changes nothing there. A config with a part from a Secret is not sent, since Kong's words quote values.
func (c *Client) ValidatePlugins(ctx context.Context, plugins []*kongstate.Plugin) (map[store.Ref]kongstate.Rejection, error) {
	plugins = lo.Filter(plugins, func(p *kongstate.Plugin, _ int) bool { return len(p.SecretPaths) == 0 && !p.ConfigUnknown })
	groups := lo.PartitionBy(plugins, ConfigKey)
	faults, err := askEach(ctx, c, groups, c.validateConfig)
	rejected := map[store.Ref]kongstate.Rejection{}
	for i, alike := range groups {
		texts := lo.Map(faults[i], func(f Fault, _ int) string { return withinField.ReplaceAllString(f.Field, "") + ": " + f.Message })
		for _, plugin := range alike {
			if len(texts) > 0 {
				rejected[plugin.Source.Ref] = kongstate.Rejection{Message: strings.Join(texts, "; ")}
			}
		}
	}
	return rejected, err
}

var withinField = regexp.MustCompile(`\.(\d+|@entity)\b`)

// CheckPlugins has Kong check the config of each plugin before anything is written. A refusal is a *RefusalError.
func (c *Client) CheckPlugins(ctx context.Context, plugins []*kongstate.Plugin) error {
	found, err := askEach(ctx, c, lo.PartitionBy(plugins, ConfigKey), func(ctx context.Context, alike []*kongstate.Plugin) (faults []Fault, _ error) {
		shared, err := c.validateConfig(ctx, alike)
		if IsAnswer(err) {
			return nil, nil // Whatever else Kong dislikes shows when the plugin is written.
		}
		for _, plugin := range alike {
			for _, f := range shared {
				f.EntityType, f.Name, f.Tags = "plugin", plugin.Type, lo.FromSlicePtr(kongstate.Tags(plugin.Source))
				faults = append(faults, f)
			}
		}
		return faults, err
	})
	if faults := slices.Concat(found...); err == nil && len(faults) > 0 {
		return &RefusalError{http.StatusBadRequest, faults}
	}
	return err
}

// validateConfig takes plugins with one ConfigKey, and returns faults that may quote secrets.
func (c *Client) validateConfig(ctx context.Context, alike []*kongstate.Plugin) ([]Fault, error) {
	plugin := alike[0]
	response, err := c.send(ctx, http.MethodPost, c.workspace+"/schemas/plugins/validate", struct {
		Name   string         `json:"name"`
		Config jsontext.Value `json:"config,omitempty"`
	}{plugin.Type, plugin.Config})
	if err != nil {
		return nil, err
	}
	defer discard(response)
	switch response.StatusCode {
	case http.StatusOK:
		return nil, nil
	case http.StatusBadRequest:
		// A fault outside config may be due to the scope, which is not sent.
		return lo.Filter(fieldFaults(readRefusal(response).Fields), func(f Fault, _ int) bool { return strings.HasPrefix(f.Field, "config") }), nil
	}
	return nil, &StatusError{"validating " + plugin.Source.String(), response.StatusCode}
}

// ConfigKey is the same for the plugins on whose config Kong gives the same verdict.
func ConfigKey(plugin *kongstate.Plugin) string { return plugin.Type + string(plugin.Config) }
