package push_test

import (
	"cmp"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/push"
	"github.com/kongrant/kongrant/internal/dataplane/reload"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/seeds"
)

// expectation is what the cluster asks for at one time.
type expectation struct {
	*stored
	outcomes []outcome
	// rules describes the match and the backend of each probe's rule, even where a plugin answers.
	rules []string
}

func expect(c *randomCluster, state *kongstate.KongState, flavor kongspec.RouterFlavor) expectation {
	e := expectation{stored: newStored(state, flavor)}
	for i, p := range probes {
		o, targets := e.settledOutcome(i)
		e.outcomes = append(e.outcomes, o)
		e.rules = append(e.rules, c.match(p)+backendAt(lo.FirstOrEmpty(targets)))
	}
	return e
}

func emptyExpectation(flavor kongspec.RouterFlavor) expectation {
	return expect(&randomCluster{}, &kongstate.KongState{}, flavor)
}

// judge says what is wrong with an outcome, given all that the cluster has asked for since the node last caught up.
func judge(probe int, got outcome, asked []expectation) (fault string) {
	first := asked[0]
	if lo.EveryBy(asked, func(e expectation) bool {
		return e.outcomes[probe] == first.outcomes[probe] && e.rules[probe] == first.rules[probe]
	}) && got != first.outcomes[probe] {
		return fmt.Sprintf("%v did not change, but got %v for %v", probes[probe], got, first.outcomes[probe])
	}
	if got.backend != "" && !lo.SomeBy(asked, func(e expectation) bool {
		return got.backend == e.outcomes[probe].backend && got.ranAllOf(e.outcomes[probe])
	}) {
		return fmt.Sprintf("%v got %v, which is none of %v", probes[probe], got, lo.Map(asked, func(e expectation, _ int) outcome { return e.outcomes[probe] }))
	}
	return ""
}

// eachMode runs a test for each kind of node, on seeds of its own.
func eachMode(t *testing.T, count uint64, run func(t *testing.T, database bool, flavor kongspec.RouterFlavor, seeds []uint64)) {
	for i, flavor := range []kongspec.RouterFlavor{kongspec.TraditionalCompatible, kongspec.Expressions, kongspec.Traditional} {
		for j, mode := range []string{"DB-less", "database"} {
			offset := uint64(2*i+j) * uint64(seeds.Count(int(count)))
			seeds := lo.Map(seeds.List(int(count)), func(seed uint64, _ int) uint64 { return seed + offset })
			t.Run(mode+"/"+string(flavor), func(t *testing.T) { run(t, mode == "database", flavor, seeds) })
		}
	}
}

// rareSeeds give changes that come up about once in a thousand clusters.
var rareSeeds = []uint64{
	101498, 101733, 101881, 200574, 201385, 202091, 303513, 406321, 407857, 503318,
	1799060453, 2000002491, 2000006371, 2000010962, 2000023812, 2000060367, 5000009837, 5000021005,
	6000012666, 6000024130, 6000025920, 6000032821, 7000023454, 9000006474, 9000009793,
}

func TestNoRequestFailsOrLeaksInTheModel(t *testing.T) {
	eachMode(t, modelSeeds, func(t *testing.T, database bool, flavor kongspec.RouterFlavor, seeds []uint64) {
		t.Parallel()
		fake, failures := kongfake.Start(t, kongfake.Options{Flavor: flavor}), 0
		for _, seed := range slices.Concat(rareSeeds, seeds) {
			run := newModelRun(t, seed, database, flavor, fake)
			if fault := run.play(); fault != "" {
				t.Errorf("seed %d: %s\n%s", seed, fault, run.describe())
				failures++
				require.Less(t, failures, 3)
			}
		}
	})
}

// Without this, the test above could pass because the model shows nothing.
func TestTheModelCatchesPlainPushes(t *testing.T) {
	eachMode(t, 20, func(t *testing.T, database bool, flavor kongspec.RouterFlavor, seeds []uint64) {
		faults := lo.Map(seeds, func(seed uint64, _ int) string {
			run := newModelRun(t, seed, database, flavor, nil)
			run.plain = true
			return run.play()
		})
		assert.NotEmpty(t, lo.Compact(faults))
	})
}

// modelRun takes a model of Kong through the edits of one random cluster.
type modelRun struct {
	*testing.T
	cluster *randomCluster
	history *reload.History
	kong    kongModel
	// fake is where configurations are read back from. plain pushes each goal as it is.
	fake  *kongfake.Kong
	plain bool

	goal, last *rollout.Config
	// numbers holds the number of each of kong.configs, and goals the place in asked of the oldest goal that it may still show.
	numbers, goals []int
	asked          []expectation
	log            []string
}

func newModelRun(t *testing.T, seed uint64, database bool, flavor kongspec.RouterFlavor, fake *kongfake.Kong) *modelRun {
	empty := emptyExpectation(flavor)
	return &modelRun{
		T: t, cluster: newRandomCluster(seed, nil), history: reload.NewHistory(rollout.Empty), fake: fake,
		kong: kongModel{database, flavor, []*stored{empty.stored}}, numbers: []int{0}, goals: []int{0}, asked: []expectation{empty},
	}
}

// planPush plans and records the next push toward a goal, and returns its number.
func planPush(history *reload.History, goal *rollout.Config, database bool, flavor kongspec.RouterFlavor) (_ *rollout.Config, number int) {
	origin := history.Origin()
	origin.Database, origin.Flavor = database, flavor
	next := cmp.Or(goal.StageFrom(origin), goal)
	return next, history.Add(next.Entities, 0, database)
}

// mostPushes is how many a change may take. Overlapping routes come and go a level at a time, and a database
// needs a pass for each step that a DB-less Kong orders by itself.
const mostPushes = 16

func (r *modelRun) play() (fault string) {
	const edits = 6
	for edit := 0; edit <= edits; edit++ {
		for range min(edit, 1+r.cluster.IntN(5)/3) {
			r.log = append(r.log, r.cluster.edit())
		}
		caughtUp := r.last == r.goal && len(r.numbers) == 1
		r.translate()
		if edit > 0 && caughtUp && r.fake != nil && r.cluster.IntN(8) == 0 {
			r.restart()
		}
		// A third of the changes are superseded on the way.
		patience := mostPushes
		if edit < edits && r.cluster.IntN(3) == 0 {
			patience = 1 + r.cluster.IntN(3)
		}
		for pushes := 0; r.last != r.goal && pushes < patience; pushes++ {
			if pushes > 0 {
				r.load(len(r.numbers) - 1)
			}
			if fault := r.push(); fault != "" {
				return fault
			}
		}
		if r.last != r.goal && patience == mostPushes {
			return "the gateway does not reach the goal"
		}
		r.load(min(r.cluster.IntN(2*len(r.numbers)), len(r.numbers)-1))
	}
	return ""
}

func (r *modelRun) translate() {
	options := translator.Options{Target: translator.Target{Kong: kongspec.Target{Flavor: r.kong.flavor}}}
	r.goal = rollout.NewConfig(translator.Translate(store.New(r.cluster.entries()...), options).State)
	r.asked = append(r.asked, expect(r.cluster, r.goal.State, r.kong.flavor))
	r.log = append(r.log, r.cluster.String())
	for _, object := range r.cluster.routes {
		isItsRoute := func(route *kongstate.Route) bool { return route.Source.Name == object.name }
		require.Equal(r, len(object.rules) > 0, slices.ContainsFunc(r.goal.State.Routes, isItsRoute), "routes of %s in %v", object.name, r.cluster)
	}
}

func (r *modelRun) restart() {
	status, _ := request(http.MethodPost, r.fake.URL+"/config", string(r.last.Body().Bytes()))
	require.Equal(r, http.StatusCreated, status)
	node := push.NewNode(lo.Must(adminapi.New(r.fake.URL, adminapi.Options{})))
	defer node.Close()
	stored, err := node.ReadBack(r.Context(), r.goal)
	require.NoError(r, err)
	r.history = reload.NewHistory(nil)
	r.history.Add(stored, 0, r.kong.database)
	r.numbers, r.log = []int{1}, append(r.log, "the controller restarts")
}

// load lets every worker get as far as one of the configurations.
func (r *modelRun) load(config int) {
	r.history.MarkLoaded(r.numbers[config])
	r.kong.configs, r.numbers, r.goals = r.kong.configs[config:], r.numbers[config:], r.goals[config:]
	r.log = append(r.log, fmt.Sprint("loaded ", r.numbers[0]))
}

func (r *modelRun) push() (fault string) {
	number, oldestGoal := 0, r.goals[len(r.goals)-1]
	if r.last = r.goal; !r.plain {
		r.last, number = planPush(r.history, r.goal, r.kong.database, r.kong.flavor)
	}
	if r.last == r.goal {
		oldestGoal = len(r.asked) - 1
	}
	config := newStored(r.last.State, r.kong.flavor)
	r.kong.configs, r.numbers, r.goals = append(r.kong.configs, config), append(r.numbers, number), append(r.goals, oldestGoal)
	r.log = append(r.log, fmt.Sprint("pushed ", number))

	asked := r.asked[r.goals[0]:]
	for probe := range probes {
		judged := map[outcome]bool{}
		r.kong.eachOutcome(probe, func(o outcome, how func() string) {
			if !judged[o] && fault == "" {
				if judged[o], fault = true, judge(probe, o, asked); fault != "" {
					fault += ": " + how()
				}
			}
		})
	}
	return lo.CoalesceOrEmpty(fault, r.checkClosed(config), checkCounters(config, asked), checkWellFormed(config.KongState))
}

// checkClosed holds each push to what the cluster has closed.
func (r *modelRun) checkClosed(config *stored) (fault string) {
	goal := r.asked[len(r.asked)-1]
	for probe := range probes {
		o, targets := config.settledOutcome(probe)
		isBlocked := goal.outcomes[probe].backend == ""
		if isBlocked && r.cluster.pluginRevoked && strings.Contains(o.guards, "shared") || r.cluster.backendRevoked && o.backend == "far" {
			return fmt.Sprintf("%v gets %v after the revocation", probes[probe], o)
		}
		_, wanted := goal.settledOutcome(probe)
		if o.backend == goal.outcomes[probe].backend && slices.Contains(serviceNames, o.backend) && !slices.Equal(targets, wanted) {
			return fmt.Sprintf("%v goes to %v after its endpoint has moved to %v", probes[probe], targets, wanted)
		}
	}
	return ""
}

// checkCounters wants a route that is the same in every goal to keep the ids by which its rate limits count.
func checkCounters(config *stored, asked []expectation) (fault string) {
	for probe := range probes {
		identity := func(s *stored) string {
			winner := best(s.matchers[probe])
			if winner == nil || !winner.route.Proxies() {
				return ""
			}
			route := winner.route
			backends := lo.Map(s.targets[*route.Backend.Host], func(target string, _ int) string { return backendAt(target) })
			return fmt.Sprint(*route.ID, *route.Backend.ID, backends,
				lo.FromSlicePtr(route.Hosts), lo.FromSlicePtr(route.Paths), route.Headers, lo.FromPtr(route.Expression))
		}
		wanted := identity(asked[0].stored)
		if wanted != "" && identity(config) != wanted && !sharesCounters(config, asked[0].stored, probe) && lo.EveryBy(asked, func(e expectation) bool {
			return identity(e.stored) == wanted && e.outcomes[probe] == asked[0].outcomes[probe]
		}) {
			return fmt.Sprintf("%v has left its route %s", probes[probe], wanted)
		}
	}
	return ""
}

// sharesCounters reports whether two configurations give a probe to the same service, by routes with no plugins
// of their own. A rate limit counts by the ids in its scope, so such routes have no counters.
func sharesCounters(a, b *stored, probe int) bool {
	serviceOfPlainRoute := func(s *stored) string {
		winner := best(s.matchers[probe])
		if winner == nil || !winner.route.Proxies() {
			return ""
		}
		route, service := *winner.route.ID, *winner.route.Backend.ID
		if len(s.plugins[[2]string{route}])+len(s.plugins[[2]string{route, service}]) > 0 {
			return ""
		}
		return service
	}
	return serviceOfPlainRoute(a) != "" && serviceOfPlainRoute(a) == serviceOfPlainRoute(b)
}

// checkWellFormed stands for Kong's own checks between entities.
func checkWellFormed(config *kongstate.KongState) (fault string) {
	var keys []string
	for _, route := range config.Routes {
		keys = append(keys, "route "+*route.ID, "route "+*route.Name)
	}
	for _, service := range config.Services {
		keys = append(keys, "service "+*service.ID, "service "+*service.Name)
	}
	for _, upstream := range config.Upstreams {
		keys = append(keys, "upstream "+*upstream.Name)
	}
	for _, instance := range config.Plugins {
		handles := instance.Handles()
		keys = append(keys, fmt.Sprint("plugin ", instance.Plugin.Type, handles))
		if instance.Route != nil && !slices.Contains(keys, "route "+handles.Route) || instance.Service != nil && !slices.Contains(keys, "service "+handles.Service) {
			return fmt.Sprint("a plugin refers to nothing: ", handles)
		}
	}
	if twice := lo.FindDuplicates(keys); len(twice) > 0 {
		return fmt.Sprint("declared twice: ", twice)
	}
	return ""
}

// describe tells the edits so far, and the configurations that a worker may run.
func (r *modelRun) describe() string {
	lines := r.log
	for i, config := range r.kong.configs {
		lines = append(lines, fmt.Sprintf("configuration %d (push %d), upstreams %v", i, r.numbers[i], config.targets))
		for _, route := range config.Routes {
			service := config.serviceOf(route)
			lines = append(lines, fmt.Sprintf("    %s %v %v %s %d %d -> %s %s %s", *route.Name,
				lo.FromSlicePtr(route.Hosts), lo.FromSlicePtr(route.Paths), lo.FromPtr(route.Expression), lo.FromPtr(route.Priority), lo.FromPtr(route.RegexPriority),
				lo.FromPtr(lo.FromPtr(service).Name), hostOf(service), serve(route, service, config, []string{"192.0.2.0:1"}).guards))
		}
	}
	return strings.Join(lines, "\n")
}

// The golden cases have every sort of route and service, which the random clusters do not.
func TestEachGoldenCaseLeadsToTheNext(t *testing.T) {
	inputs := lo.Must(filepath.Glob("../../../test/golden/cases/*/in.yaml"))
	require.NotEmpty(t, inputs)
	clusters := lo.Map(inputs, func(input string, _ int) *store.Store {
		return store.New(lo.Must(manifest.Load([]string{input}, nil, "default")).Entries...)
	})
	eachMode(t, 0, func(t *testing.T, database bool, flavor kongspec.RouterFlavor, _ []uint64) {
		history := reload.NewHistory(rollout.Empty)
		for i, objects := range clusters {
			goal := rollout.NewConfig(translator.Translate(objects, translator.Options{Target: translator.Target{Kong: kongspec.Target{Flavor: flavor}}}).State)
			for pushes := 1; ; pushes++ {
				config, number := planPush(history, goal, database, flavor)
				require.Empty(t, checkWellFormed(config.State), inputs[i])
				if config == goal {
					break
				}
				require.Less(t, pushes, mostPushes, inputs[i])
				history.MarkLoaded(number)
			}
		}
	})
}
