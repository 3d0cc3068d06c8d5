package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
)

const (
	firstError   = 400
	notFound     = 404
	needsUpgrade = 426
	serverError  = 500
	unavailable  = 503
)

// outcome is what a request gets once it has passed a route's protections. The zero value is the backend's answer.
type outcome struct {
	status int
	// location is where a redirect leads, and script what else answers.
	location, script string
}

// answer is an outcome, with the route that gives it or nil.
type answer struct {
	outcome
	route *kongstate.Route
	// upgrades marks the answer of an HTTPS route to a plain request, for which no plugin runs.
	upgrades bool
	// refuses marks an answer that somebody chose in order to keep requests from the backend.
	refuses bool
	// lacksPods marks an error that lasts only until the backend has a ready pod.
	lacksPods bool
}

// withPods returns the answer once the backend has a ready pod.
func (a answer) withPods() answer {
	if a.lacksPods {
		a.outcome = outcome{}
	}
	return a
}

// stream is the scheme of a connection, and closed what it gets where a request would get an error.
const stream = "stream"

// toHTTPS is the location of a redirect that changes only the scheme.
const toHTTPS = "HTTPS"

var closed = outcome{status: unavailable, script: "a closed connection"}

func (o outcome) fails() bool   { return o.status >= firstError }
func (o outcome) proxied() bool { return o == outcome{} }

func (a answer) String() string {
	switch {
	case a.proxied():
		return "the backend's answer"
	case a.script != "":
		return a.script
	case a.location != "":
		return fmt.Sprintf("%d to %s", a.status, a.location)
	}
	return strconv.Itoa(a.status)
}

// answerer returns what a route, or nil, gives a request with a scheme.
func (t *takeover) answerer(s side) func(route *kongstate.Route, scheme string) answer {
	known := map[*kongstate.Route]answer{nil: {outcome: outcome{status: notFound}}}
	return func(route *kongstate.Route, scheme string) answer {
		if route == nil && scheme == stream {
			return answer{outcome: closed}
		}
		if t.httpOnly[route] && scheme == "https" {
			route = nil
		}
		if route != nil && scheme == "http" {
			if protocols := lo.FromSlicePtr(route.Protocols); len(protocols) > 0 && !lo.Some(protocols, []string{"http", "grpc", "ws"}) {
				a := answer{outcome: outcome{status: lo.FromPtrOr(route.HTTPSRedirectStatusCode, needsUpgrade)}, route: route, upgrades: true, refuses: true}
				if !a.fails() {
					a.location = toHTTPS
				}
				return a
			}
		}
		return lazy.Get(known, route, func() answer { return t.answerOf(s, route) })
	}
}

func (t *takeover) answerOf(s side, route *kongstate.Route) answer {
	a, runs := answer{route: route}, s.Chain(route)
	status, terminates := terminationOf(runs.Of(kongstate.Termination))
	hasBackend := route.Backend != nil && (t.noEndpoints || len(sharesOf(route.Backend)) > 0)
	answering, answers := lo.Find(runs.Runs, func(i *kongstate.Instance) bool {
		return kongspec.ReplacesBackend(i.Plugin.Type) || route.Backend == nil && i.Plugin.Type != kongstate.Termination && i.Plugin.MayAnswer()
	})
	switch own := runs.Of(kongstate.Termination); {
	case route.IsStream():
		if effect.Blocked(route) || !hasBackend {
			a.outcome, a.lacksPods = closed, route.Proxies()
		}
	case effect.Blocked(route):
		a.status, _ = terminationOf(s.Instances.ForEveryone(route, true).Of(kongstate.Termination))
		a.status = cmp.Or(a.status, serverError)
	case terminates && (!answers || isGenerated(own) && own.Route != nil):
		a.status, a.refuses = status, own.Plugin.Source.Type == nil || !isGenerated(own)
	case answers:
		a.outcome = outcomeOf(answering)
		if len(route.Hosts) == 1 && a.location == "https://"+*route.Hosts[0]+"/…" {
			a.location = toHTTPS
		}
	case !hasBackend && route.Blocked == nil:
		a.status, a.lacksPods = unavailable, route.Backend != nil
	}
	return a
}

// terminationOf returns the status that a request-termination, or nil, gives to every request.
func terminationOf(instance *kongstate.Instance) (status int, terminates bool) {
	if instance != nil {
		if status, always, _ := instance.Plugin.Termination(); always {
			return status, true
		}
	}
	return 0, false
}

func outcomeOf(answering *kongstate.Instance) outcome {
	const movedPermanently = 301
	redirect := struct {
		Status    int    `json:"status_code"`
		Location  string `json:"location"`
		KeepsPath bool   `json:"keep_incoming_path"`
	}{Status: movedPermanently}
	// The location in a user's plugin may be secret, and is compared as config.
	if answering.Plugin.Type != "redirect" || !isGenerated(answering) || json.Unmarshal(answering.Plugin.Config, &redirect) != nil {
		return outcome{script: "the answer of plugin " + answering.Plugin.Type}
	}
	if redirect.KeepsPath {
		redirect.Location = strings.TrimSuffix(redirect.Location, "/") + "/…"
	}
	return outcome{status: redirect.Status, location: redirect.Location}
}

// speaksFor reports whether an answer already says what a generated plugin does.
func (a answer) speaksFor(instance *kongstate.Instance) bool {
	answering := []string{kongstate.Termination, "redirect"}
	return !a.proxied() && isGenerated(instance) && slices.Contains(answering, instance.Plugin.Type)
}
