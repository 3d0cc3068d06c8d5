package backends

import (
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// FitHashing fits consistent hashing to the number of targets, once every upstream has its own.
func FitHashing(in *stage.Input, traffic kongstate.Traffic) {
	for _, upstream := range traffic.Upstreams {
		if kongspec.FitHashing(&upstream.Upstream, upstream.Targets) {
			continue
		}
		source := upstream.Source
		if source == nil {
			source = traffic.Services[slices.IndexFunc(traffic.Services, func(s *kongstate.Service) bool { return s.Upstream == upstream })].Source
		}
		in.Report(source, findings.Warningf(findings.UnsupportedValue,
			"upstream %s has %d targets, which is too many for Kong's consistent hashing, so round-robin is used", *upstream.Name, len(upstream.Targets)))
	}
}
