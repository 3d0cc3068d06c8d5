package rollout

import (
	"testing"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

func TestStandInForAnOverflowingRouteCanBeRemoved(t *testing.T) {
	left := &kongstate.Route{Route: kong.Route{
		Hosts: kong.StringSlice("*.test"), Paths: kong.StringSlice("/a"), Methods: kong.StringSlice("GET"), Headers: map[string][]string{"x": {"v"}},
	}}
	left.Name = new("left")
	p := &planner{draft: newDraft()}
	p.addPlaceholder(p.newVersion(Empty, left).claims[0])
	assert.Equal(t, []string{"~/a"}, lo.FromSlicePtr(lo.Values(p.routes)[0].Paths))
	assert.Equal(t, []string{"/a"}, lo.FromSlicePtr(left.Paths))
}
