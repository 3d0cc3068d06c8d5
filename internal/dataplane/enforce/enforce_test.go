package enforce_test

import (
	"testing"

	"github.com/kong/go-kong/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/enforce"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/plugins"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/test/stagetest"
)

func TestAProblemClosesARouteOnlyOnceItIsEnforced(t *testing.T) {
	in, objects := stagetest.Input(t, stage.Options{}, stagetest.Service("api", 2020))
	first, second := findings.Errorf(findings.InvalidAnnotation, "first"), findings.Errorf(findings.InvalidPlugin, "second")
	sound, broken := &kongstate.Service{}, &kongstate.Service{Problem: second}
	served := &kongstate.Route{Source: objects[0], Backend: sound}
	own := &kongstate.Route{Source: objects[0], Backend: broken}
	inherited := &kongstate.Route{Source: objects[0], Backend: broken}
	own.AddProblem(first)
	own.AddProblem(second)
	require.True(t, own.Proxies())
	function := &kongstate.Instance{Plugin: &kongstate.Plugin{Type: "aws-lambda"}, Scope: kongstate.Scope{Route: own}}

	instances, withheld := enforce.Block(in, []*kongstate.Route{served, own, inherited}, nil, plugins.Instances{All: []*kongstate.Instance{function}})

	assert.True(t, served.Proxies())
	assert.Same(t, first, own.Blocked)
	assert.Same(t, second, inherited.Blocked)
	assert.Equal(t, []*kongstate.Instance{function}, withheld, "it would answer before request-termination")
	index := chain.NewIndex(instances)
	assert.Empty(t, index.ForEveryone(served, false).Types())
	assert.Equal(t, []string{kongstate.Termination}, index.ForEveryone(own, true).Types())
	assert.Equal(t, []string{kongstate.Termination}, index.ForEveryone(inherited, true).Types())
}

func TestAServiceIsLeftOutWithItsLastRoute(t *testing.T) {
	for _, leftOut := range [][]string{{"a"}, {"a", "b"}} {
		var options stage.Options
		options.Rejected = map[store.Ref]kongstate.Rejection{store.Services.Ref("shop", "api"): {LeftOut: leftOut}}
		in, objects := stagetest.Input(t, options, stagetest.Service("api", 2020))
		traffic := kongstate.Traffic{Services: []*kongstate.Service{{Source: objects[0]}}}
		for _, name := range []string{"a", "b"} {
			traffic.Routes = append(traffic.Routes, &kongstate.Route{Route: kong.Route{Name: &name}, Source: objects[0], Backend: traffic.Services[0]})
		}

		traffic = enforce.LeaveOut(in, traffic)

		assert.Len(t, traffic.LeftOut, len(leftOut), "their fallbacks have to be found")
		assert.Len(t, traffic.Routes, 2-len(leftOut))
		assert.Len(t, traffic.Services, 2-len(leftOut))
	}
}
