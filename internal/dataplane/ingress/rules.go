package ingress

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// ingressRules is what an Ingress's rules say by themselves, before any other object is read.
type ingressRules struct {
	routes   []ingressRoute
	findings []*findings.Finding
}

// ingressRoute holds all the paths that an Ingress has for one host and backend.
type ingressRoute struct {
	id           *string
	name, field  string
	hosts, paths []*string
	match        kongstate.Match
	backend      ingressBackend
	isDefault    bool
	// known holds the forms of each match while the rules are read.
	known map[[2]string]bool
	// problem is a typo in one of its paths, which blocks it.
	problem *findings.Finding
	// widened says that the paths only stand in for ones that Kong cannot match.
	widened bool
	leftOut *kongstate.LeftOut
}

func readRules(entry *store.Entry, syntax pathSyntax) ingressRules {
	type routeKey struct {
		host    string
		backend backendKey
		widened bool
	}
	var rules ingressRules
	places := map[routeKey]int{}
	for i, rule := range store.Ingresses.Item(entry).Value.Spec.Rules {
		host, ruleField := strings.ToLower(rule.Host), fmt.Sprintf("spec.rules[%d]", i)
		if host != "" && !kongspec.IsRouteHost(host) {
			rules.findings = append(rules.findings,
				findings.Errorf(findings.UnsupportedValue, "%q is not a host, so its rule is left out", rule.Host).At(ruleField+".host"))
			rules.addLost(entry, syntax, rule, ruleField, annotations.MeantHosts(host))
			continue
		}
		if host == "" && hostMayBeUnreadable(entry.Defect, ruleField) {
			rules.addLost(entry, syntax, rule, ruleField, nil)
			continue
		}
		var hosts []*string
		if host != "" {
			hosts = []*string{&host}
		}
		for j, path := range lo.FromPtr(rule.HTTP).Paths {
			field := fmt.Sprintf("%s.http.paths[%d]", ruleField, j)
			path, typo := correctPath(path)
			match, leftOut, finding := syntax.routePaths(entry, path)
			if finding != nil {
				rules.findings = append(rules.findings, finding.At(field+".path"))
			}
			backend := readBackend(entry.Namespace, &path.Backend)
			if leftOut.Forms != nil {
				lost := ingressRoute{field: field, hosts: hosts, backend: backend, leftOut: &kongstate.LeftOut{BlockedPrefix: lo.FirstOrEmpty(match.Forms).Start}}
				lost.addPath(leftOut)
				rules.routes = append(rules.routes, lost)
			}
			if match.Forms == nil {
				continue
			}
			key := routeKey{host, backend.backendKey, finding != nil && finding.Severity == findings.Error}
			if !lo.HasKey(places, key) {
				middle, end := backend.name+"."+strings.ReplaceAll(host, "*", "_"), backend.port.String()
				if backend.facade {
					middle, end = strings.ReplaceAll(host, "*", "_")+"."+backend.name, "svc.facade"
				}
				name := entry.Namespace + "." + entry.Name + "." + middle + "." + end
				if key.widened {
					name += "~unmatched"
				}
				named := kong.Route{Name: &name}
				lo.Must0(named.FillID("")) // It fails only without a name.
				places[key] = len(rules.routes)
				rules.routes = append(rules.routes, ingressRoute{id: named.ID, name: name, field: field, hosts: hosts, backend: backend})
			}
			route := &rules.routes[places[key]]
			match.Field = field
			route.addPath(match)
			if key.widened {
				route.problem, route.widened = finding, true
			} else if typo != nil {
				route.problem = typo.At(field)
				rules.findings = append(rules.findings, route.problem)
			}
		}
	}
	for i := range rules.routes {
		rules.routes[i].paths = slices.Clip(rules.routes[i].paths)
		rules.routes[i].known = nil
	}
	return rules
}

// addPath adds a path's Kong paths in Kong Ingress Controller's order, and its match unless the route has that already.
func (r *ingressRoute) addPath(match kongstate.PathMatch) {
	for i := range slices.Backward(match.Forms) {
		r.paths = append(r.paths, &match.Forms[i].Text)
	}
	if key := [2]string{match.Forms[0].Text, lo.LastOrEmpty(match.Forms).Text}; !r.known[key] {
		lazy.Set(&r.known, key, true)
		match.Order = len(r.match.Paths)
		r.match.Paths = append(r.match.Paths, match)
	}
}

// addLost leaves out each path of a rule whose host is only a guess, or with nil unknown.
func (r *ingressRules) addLost(entry *store.Entry, syntax pathSyntax, rule networkingv1.IngressRule, field string, hosts []string) {
	for _, path := range lo.FromPtr(rule.HTTP).Paths {
		path, _ = correctPath(path)
		match, leftOut, _ := syntax.routePaths(entry, path)
		if leftOut.Forms != nil {
			match = leftOut
		}
		lost := ingressRoute{
			field: field, hosts: lo.ToSlicePtr(lo.Compact(hosts)), backend: readBackend(entry.Namespace, &path.Backend),
			leftOut: &kongstate.LeftOut{AnyHost: hosts == nil},
		}
		lost.addPath(match)
		r.routes = append(r.routes, lost)
	}
}

// hostMayBeUnreadable reports whether a rule's host may be the field that could not be read. Blocked, the
// rule would then answer for every host, so it is left out.
func hostMayBeUnreadable(defect *store.Defect, ruleField string) bool {
	return defect != nil && strings.HasPrefix(defect.Field, ruleField+".") && !strings.HasPrefix(defect.Field, ruleField+".http")
}

// defaultRoute is the route to a default backend. Host aliases narrow it, as they do a rule with no host.
func defaultRoute(object ingress) *ingressRoute {
	return &ingressRoute{
		name: object.Namespace + "." + object.Name, field: "spec.defaultBackend", paths: []*string{&rootPath},
		match:   kongstate.Match{Paths: []kongstate.PathMatch{kongstate.PrefixMatch("")}},
		backend: readBackend(object.Namespace, object.Value.Spec.DefaultBackend), isDefault: true,
	}
}
