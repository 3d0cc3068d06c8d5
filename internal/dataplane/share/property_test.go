package share_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/seeds"
)

var teams = []string{"a", "b", "c"}

// world makes random objects among so few names that they often meet.
type world struct{ *rand.Rand }

func (w world) one(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w world) plugins(team string) string {
	list := make([]string, w.IntN(3))
	for i := range list {
		list[i] = w.one("", "", w.one(teams...)+":") + w.one("auth", "limit", "fence")
	}
	return strings.ReplaceAll(strings.Join(list, ","), team+":", "")
}

func (w world) object() string {
	team, other := w.one(teams...), w.one(teams...)
	switch w.IntN(12) {
	case 0, 1:
		return route(team+"/"+w.one("web", "app"), w.one(teams...), w.one(team, team, other), w.plugins(team))
	case 2:
		return service(team, w.one("", w.plugins(team)))
	case 3, 4:
		return consumer(team+"/"+w.one("ann", "bob"), w.one("", w.one("", other+":")+w.one("limit", "fence")))
	case 5:
		return key(team, team+w.one("1", "2"))
	case 6:
		return w.one(plugin(team+"/auth", "key-auth", w.one("", "", "anonymous: "+other+"-ann")), plugin(team+"/limit", "rate-limiting", "minute: "+w.one("1", "2")),
			plugin(team+"/fence", "ip-restriction", "allow: [192.0.2.1]"))
	case 7:
		return fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {namespace: %s, name: api, labels: {kubernetes.io/service-name: api}},
  addressType: IPv4, ports: [{port: 80}], endpoints: [{addresses: [192.0.2.%d]}]}`, team, 1+w.IntN(3))
	case 8:
		return w.one(gateway(team), object(kongAPI, "KongClusterPlugin", "/limit", "", "plugin: rate-limiting, config: {hour: "+w.one("1", "2")+"}"))
	}
	return grant(team+"/"+w.one("x", "y", "z"), w.one("HTTPRoute", "Service", "KongConsumer", "KongConsumer")+"/"+other,
		w.one("KongPlugin", "KongPlugin", "KongPlugin/auth", "KongPlugin/limit", "Service", "HTTPRoute"))
}

func (w world) start(t *testing.T) *store.Store {
	objects := store.New(load(t, class(stage.ManagedGatewayController))...)
	for _, team := range teams {
		for _, entry := range load(t, gateway(team), service(team, ""), key(team, team), plugin(team+"/auth", "key-auth", ""),
			plugin(team+"/limit", "rate-limiting", "minute: 1"), plugin(team+"/fence", "ip-restriction", "allow: [192.0.2.1]")) {
			objects.Put(entry)
		}
	}
	for range 40 {
		objects.Put(load(t, w.object())[0])
	}
	return objects
}

// outcome is all that a controller takes from a share. Hints are not among that.
func outcome(result *translator.Result) string {
	lines := []string{string(render.DBLess(result.State)), fmt.Sprint(result.Managed.Kong == nil)}
	for _, f := range result.Findings {
		lines = append(lines, fmt.Sprint(f.Kind, f.Namespace, f.Name, f.Reason, f.Message))
	}
	for _, status := range result.Statuses.Routes {
		lines = append(lines, fmt.Sprint(status.Object.Ref, len(status.Desired), lo.FirstOrEmpty(status.Desired).Conditions))
	}
	return strings.Join(lines, "\n")
}

func TestAShareThatNoChangeConcernsEqualsAFreshOne(t *testing.T) {
	var kept, redone int
	seeds.Each(t, 20, func(t *testing.T, seed uint64) {
		w := world{rand.New(rand.NewPCG(seed, 0))}
		objects, options := w.start(t), translator.Options{Trusted: stage.Trust{w.one("none", "none", "c", "*"): true}}
		shares := lo.Map(teams, func(team string, _ int) *translator.Result { return shareOf(objects, team, options) })
		for range 40 {
			entry := load(t, w.object())[0]
			changed := lo.Compact([]*store.Entry{objects.Delete(entry.Ref)})
			if w.IntN(4) > 0 {
				objects.Put(entry)
				changed = append(changed, entry)
			}
			fresh := store.New(slices.Collect(objects.Entries())...)
			for i, team := range teams {
				if slices.ContainsFunc(changed, shares[i].Reads.Concern) {
					shares[i] = shareOf(objects, team, options)
					redone++
				} else {
					kept++
				}
				require.Equal(t, outcome(shareOf(fresh, team, options)), outcome(shares[i]), "the share of %s after a change to %s", team, entry.Ref)
			}
		}
	})
	require.Greater(t, kept, redone/4, "too few shares were kept for the test to say anything")
}

// served says, for each route and each consumer that it admits or none, what runs.
func served(result *translator.Result) map[string]string {
	table, index := map[string]string{}, chain.NewIndex(result.State.Plugins)
	describe := func(running chain.Chain) (names []string) {
		for _, instance := range running.Runs {
			if !instance.Confines {
				names = append(names, instance.Plugin.Source.String())
			}
		}
		return names
	}
	for _, route := range result.State.Routes {
		lines := []string{fmt.Sprint("blocked: ", route.Blocked != nil, describe(index.ForEveryone(route, false)))}
		for _, consumer := range result.State.Consumers {
			if route.Blocked == nil && len(route.Admission) > 0 && route.Admission.Admits(consumer) {
				lines = append(lines, fmt.Sprint(*consumer.Username, describe(index.ForConsumer(index.ForEveryone(route, false), route, false, consumer))))
			}
		}
		table[*route.Name] = strings.Join(slices.Sorted(slices.Values(lines)), "\n")
	}
	return table
}

func TestAKongOfItsOwnServesARouteAsOneKongForAllWould(t *testing.T) {
	compared := 0
	seeds.Each(t, 200, func(t *testing.T, seed uint64) {
		objects := world{rand.New(rand.NewPCG(seed, 1))}.start(t)
		onOne := func() *translator.Result {
			return translator.Translate(objects, translator.Options{
				GatewayController: stage.ManagedGatewayController, Target: translator.Target{Kong: kongspec.Target{Flavor: kongspec.Expressions}},
			})
		}
		// A share cannot tell whether a Service elsewhere has a route, so those without one are left out.
		routed := lo.FlatMap(onOne().State.Services, func(s *kongstate.Service, _ int) []*store.Entry { return s.Backends })
		for _, unrouted := range lo.Without(store.Services.Listed(objects.Snapshot()), routed...) {
			objects.Delete(unrouted.Ref)
		}
		want := served(onOne())
		for _, team := range teams {
			for route, got := range served(shareOf(objects, team, translator.Options{})) {
				require.Equal(t, want[route], got, route)
				compared++
			}
		}
	})
	require.Positive(t, compared)
}
