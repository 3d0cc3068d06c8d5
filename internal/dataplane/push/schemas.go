package push

import (
	"context"
	"net/http"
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

// Catalog returns the gateway's schemas in the form that users save.
func (g *Gateway) Catalog(ctx context.Context) (*pluginschema.Catalog, error) {
	info, err := g.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	served, err := g.readSchemas(ctx, lo.Keys(info.Schemas))
	return &pluginschema.Catalog{Version: pluginschema.FormatVersion, KongVersion: info.Version, Edition: info.Target.Edition, Plugins: served}, err
}

// ValidatePlugins has the gateway run the checks of config that a served schema does not show. It
// changes nothing there. A config with a part from a Secret is not sent, since Kong's words quote values.
func (g *Gateway) ValidatePlugins(ctx context.Context, plugins []*kongstate.Plugin) (map[store.Ref]kongstate.Rejection, error) {
	plugins = lo.Filter(plugins, func(p *kongstate.Plugin, _ int) bool { return len(p.SecretPaths) == 0 && !p.ConfigUnknown })
	rejected := map[store.Ref]kongstate.Rejection{}
	var lock sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(g.admin.transport.MaxIdleConnsPerHost)
	for _, alike := range lo.GroupBy(plugins, func(p *kongstate.Plugin) string { return p.Type + string(p.Config) }) {
		group.Go(panics.Guard(func() error {
			faults, err := g.validateConfig(ctx, alike[0])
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
func (g *Gateway) validateConfig(ctx context.Context, plugin *kongstate.Plugin) ([]fault, error) {
	request, err := g.admin.NewRequest(http.MethodPost, "/schemas/plugins/validate", nil, struct {
		Name   string         `json:"name"`
		Config jsontext.Value `json:"config,omitempty"`
	}{plugin.Type, plugin.Config})
	if err != nil {
		return nil, err
	}
	response, err := g.admin.DoRAW(ctx, request)
	if err != nil {
		return nil, err
	}
	defer discard(response)
	switch response.StatusCode {
	case http.StatusOK:
		return nil, nil
	case http.StatusBadRequest:
		// A fault outside config may be due to the scope, which is not sent.
		return lo.Filter(complaints(readRefusal(response).Fields), func(f fault, _ int) bool { return strings.HasPrefix(f.field, "config") }), nil
	}
	return nil, &statusError{"validating " + plugin.Source.String(), response.StatusCode}
}

var withinField = regexp.MustCompile(`\.(\d+|@entity)\b`)

func listFaults(faults []fault) string {
	texts := lo.Map(faults, func(f fault, _ int) string { return withinField.ReplaceAllString(f.field, "") + ": " + f.message })
	return strings.Join(texts, "; ")
}
