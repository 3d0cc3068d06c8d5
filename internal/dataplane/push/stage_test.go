package push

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
	s := &staging{matches: map[string]bool{}}
	s.close(left)
	assert.Equal(t, []string{"~/a"}, lo.FromSlicePtr(s.added[0].Paths))
	assert.Equal(t, []string{"/a"}, lo.FromSlicePtr(left.Paths))
}
