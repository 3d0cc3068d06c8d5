package cli

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/store"
)

// withoutEndpoints returns the services that have no target only because files hold no EndpointSlices.
func (t *translated) withoutEndpoints() (services []*kongstate.Service) {
	if t.source.cluster != nil {
		return nil
	}
	snapshot := t.objects.Snapshot()
	lacksSlices := func(backend *store.Entry) bool {
		return backend.Type == store.Services.Kind && len(snapshot.EndpointSlicesOf(backend)) == 0
	}
	return lo.Filter(t.State.Services, func(service *kongstate.Service, _ int) bool {
		return service.LacksTargets() && slices.ContainsFunc(service.Backends, lacksSlices)
	})
}

const endpointsAdvice = `use --cluster, or annotate the Service with ingress.kubernetes.io/service-upstream: "true"`

func backendNames(services []*kongstate.Service) string {
	var names []string
	for _, service := range services {
		for _, backend := range service.Backends {
			names = append(names, backend.String())
		}
	}
	slices.Sort(names)
	return report.Some(slices.Compact(names))
}

func noteMissingEndpoints(cmd *cobra.Command, result *translated) {
	if services := result.withoutEndpoints(); len(services) > 0 {
		note(cmd, "the files have no EndpointSlice for %s, so requests get 503: %s", backendNames(services), endpointsAdvice)
	}
}

// keepEndpoints refuses to empty an upstream that has targets only because files hold no EndpointSlices.
func (s *syncCommand) keepEndpoints(cmd *cobra.Command, target *syncTarget) error {
	var emptied []*kongstate.Service
	if !s.allowErrors {
		for _, service := range target.result.withoutEndpoints() {
			running, err := target.ReadUpstream(cmd.Context(), *service.Upstream.Name)
			if err != nil {
				return err
			}
			if running != nil && len(running.Targets) > 0 {
				emptied = append(emptied, service)
			}
		}
	}
	if emptied != nil {
		return fmt.Errorf("the files have no EndpointSlice for %s, whose targets Kong would lose: %s; --allow-errors removes them",
			backendNames(emptied), endpointsAdvice)
	}
	noteMissingEndpoints(cmd, target.result)
	return nil
}
