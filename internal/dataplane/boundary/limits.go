package boundary

import (
	"math"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// Kong counts for each service and route that has an instance of a limit, so copies of one that counted
// across them would multiply it. Each copy gets a part instead.

// divideLimits has the copies of a limit on one namespace's traffic add up to it. Dividing across namespaces would
// let one shrink the others' parts. It reports whether any copy changed.
func divideLimits(copies []kongstate.Instance, limit *kongstate.Plugin) (divided bool) {
	if !kongspec.CountsRequests(limit.Type) {
		return false
	}
	byNamespace := map[string][]*kongstate.Instance{}
	for i := range copies {
		if instance := &copies[i]; instance.Plugin == limit && (instance.CopyOf == nil || !instance.CopyOf.HasTraffic()) {
			namespace := namespaceOf(instance)
			byNamespace[namespace] = append(byNamespace[namespace], instance)
		}
	}
	for _, instances := range byNamespace {
		var config map[string]any
		if len(instances) == 1 || json.Unmarshal(limit.Config, &config) != nil || config["limit_by"] == "service" {
			continue
		}
		divideWindows(config, float64(len(instances)))
		part := new(*limit)
		part.Config = lo.Must(json.Marshal(config, json.Deterministic(true)))
		for _, instance := range instances {
			instance.Plugin, divided = part, true
		}
	}
	return divided
}

func namespaceOf(onTraffic *kongstate.Instance) string {
	if onTraffic.Route != nil {
		return onTraffic.Route.Source.Namespace
	}
	return onTraffic.Service.Routes[0].Source.Namespace
}

var windows = []string{"second", "minute", "hour", "day", "month", "year"}

// divideWindows leaves at least one request in each window, for Kong has no limit of 0.
func divideWindows(config map[string]any, parts float64) {
	for name, value := range config {
		switch value := value.(type) {
		case map[string]any:
			divideWindows(value, parts)
		case float64:
			if slices.Contains(windows, name) {
				config[name] = max(1, math.Floor(value/parts))
			}
		}
	}
}
