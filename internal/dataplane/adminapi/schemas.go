package adminapi

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/pluginschema"
	"github.com/kongrant/kongrant/internal/store"

	"github.com/kongrant/kongrant/internal/panics"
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

// ValidatePlugins has Kong run the checks of config that a served schema does not show. It
// changes nothing there. A config with a part from a Secret is not sent, since Kong's words quote values.
func (c *Client) ValidatePlugins(ctx context.Context, plugins []*kongstate.Plugin) (map[store.Ref]kongstate.Rejection, error) {
	plugins = lo.Filter(plugins, func(p *kongstate.Plugin, _ int) bool { return len(p.SecretPaths) == 0 && !p.ConfigUnknown })
	rejected := map[store.Ref]kongstate.Rejection{}
	var lock sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(c.options.Concurrency)
	for _, alike := range lo.GroupBy(plugins, ConfigKey) {
		group.Go(panics.Guard(func() error {
			faults, err := c.validateConfig(ctx, alike[0])
			lock.Lock()
			defer lock.Unlock()
			for _, plugin := range alike {
				if len(faults) > 0 {
					rejected[plugin.Source.Ref] = kongstate.Rejection{Message: listFaults(faults)}
				}
			}
			return err
		}))
	}
	err := group.Wait()
	return rejected, err
}

// validateConfig returns faults that may quote secrets.
func (c *Client) validateConfig(ctx context.Context, plugin *kongstate.Plugin) ([]Fault, error) {
	request, err := c.kong.NewRequest(http.MethodPost, "/schemas/plugins/validate", nil, struct {
		Name   string         `json:"name"`
		Config jsontext.Value `json:"config,omitempty"`
	}{plugin.Type, plugin.Config})
	if err != nil {
		return nil, err
	}
	response, err := c.kong.DoRAW(ctx, request)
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

var withinField = regexp.MustCompile(`\.(\d+|@entity)\b`)

func listFaults(faults []Fault) string {
	texts := lo.Map(faults, func(f Fault, _ int) string { return withinField.ReplaceAllString(f.Field, "") + ": " + f.Message })
	return strings.Join(texts, "; ")
}

func (c *Client) readSchemas(ctx context.Context, types []string) (map[string]jsontext.Value, error) {
	schemas := make([]lo.Entry[string, jsontext.Value], len(types))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(c.options.Concurrency)
	for i, pluginType := range types {
		read := func() (err error) {
			schemas[i].Key = pluginType
			schemas[i].Value, err = get[jsontext.Value](ctx, c, "/schemas/plugins/"+url.PathEscape(pluginType))
			return err
		}
		group.Go(panics.Guard(read))
	}
	err := group.Wait()
	return lo.FromEntries(schemas), err
}

// CheckPlugins has Kong check the config of each plugin before anything is written. A refusal is a *RefusalError.
func (c *Client) CheckPlugins(ctx context.Context, plugins []*kongstate.Plugin) error {
	var faults []Fault
	for _, alike := range lo.PartitionBy(plugins, ConfigKey) {
		found, err := c.validateConfig(ctx, alike[0])
		// Whatever else Kong dislikes shows when the plugin is written.
		if err != nil && !IsAnswer(err) {
			return err
		}
		for _, plugin := range alike {
			for _, f := range found {
				faults = append(faults, Fault{"plugin", plugin.Type, lo.FromSlicePtr(kongstate.Tags(plugin.Source)), f.Field, f.Message})
			}
		}
	}
	if len(faults) > 0 {
		return &RefusalError{http.StatusBadRequest, faults}
	}
	return nil
}

// ConfigKey is the same for the plugins on whose config Kong gives the same verdict.
func ConfigKey(plugin *kongstate.Plugin) string { return plugin.Type + string(plugin.Config) }
