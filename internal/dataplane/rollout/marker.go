package rollout

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/kong/go-kong/kong"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// MarkerName is the upstream by which a stage shows that it is live. It is the same in all stages,
// since Kong never frees the balancer of a deleted upstream. A request to the upstream would make the balancer
// early, so nobody must be able to guess the name.
var MarkerName = markerPrefix + strings.ToLower(rand.Text()) + ".invalid"

const markerPrefix = "kongrant-stage-"

// markerAddress tells stages apart. It is in the block that IPv6 discards, written as Kong writes it.
func markerAddress(serial uint64) string {
	return fmt.Sprintf("[0100:0000:0000:0000:0000:%04x:%04x:%04x]", serial>>32&0xffff, serial>>16&0xffff, serial&0xffff)
}

func markerUpstream(address string) *kongstate.Upstream {
	marker := &kongstate.Upstream{Upstream: kong.Upstream{Name: &MarkerName, Tags: internalTags}}
	if address != "" {
		marker.Targets = []kong.Target{{Target: new(address + ":1"), Weight: new(0)}}
	}
	return marker
}

// IsMarker reports whether an upstream is the marker of a stage, from this process or another.
func IsMarker(upstream *kong.Upstream) bool {
	return hasInternalTag(upstream.Tags) && strings.HasPrefix(*upstream.Name, markerPrefix)
}
