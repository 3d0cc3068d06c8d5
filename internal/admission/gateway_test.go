package admission

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
)

func TestGatewayJudgesPlugins(t *testing.T) {
	allowing := func(id, annotations, address string) string {
		return plugin(id, annotations, "plugin: ip-restriction\nconfig: {allow: ["+address+"]}")
	}
	cluster := clusterOf(load(t, allowing("shop/good", "", "10.0.0.1"), allowing("shop/bad", "", "10.0.0.300")))
	cluster.Validate = func(_ context.Context, plugins []*kongstate.Plugin) (map[store.Ref]kongstate.Rejection, error) {
		if !strings.Contains(string(plugins[0].Config), ".300") {
			return map[store.Ref]kongstate.Rejection{}, nil
		}
		return map[store.Ref]kongstate.Rejection{plugins[0].Source.Ref: {Message: "config.allow: invalid ip"}}, nil
	}
	const complaint = "InvalidPlugin: Kong rejects it: config.allow: invalid ip"
	for _, id := range []string{"shop/new", "shop/good"} {
		response := apply(t, cluster, allowing(id, "", "10.0.0.300"))
		assert.False(t, response.Allowed, id)
		assert.Equal(t, complaint, response.Result.Message, id)
	}

	stored := apply(t, cluster, allowing("shop/bad", "team: shop", "10.0.0.300"))
	assert.True(t, stored.Allowed)
	assert.Equal(t, []string{complaint}, stored.Warnings)

	for _, document := range []string{allowing("shop/bad", "", "10.0.0.3"), allowing("shop/new", "kubernetes.io/ingress.class: other", "10.0.0.300")} {
		response := apply(t, cluster, document)
		assert.True(t, response.Allowed)
		assert.Empty(t, response.Warnings)
	}

	cluster.Validate = func(ctx context.Context, _ []*kongstate.Plugin) (map[store.Ref]kongstate.Rejection, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	assert.True(t, apply(t, cluster, allowing("shop/new", "", "10.0.0.300")).Allowed, "a silent gateway refuses nothing")
}
