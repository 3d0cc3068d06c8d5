package translator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

type ingress = store.Item[*networkingv1.Ingress]

func (t *translation) translateIngresses() {
	var withDefault []ingress
	for object := range store.Ingresses.All(t.Snapshot) {
		if !t.Owns(object.Entry) {
			continue
		}
		t.translateRules(object)
		t.translateTLS(object)
		if object.Value.Spec.DefaultBackend != nil {
			withDefault = append(withDefault, object)
		}
	}
	// These come last, so that a service that rules use too is set up as theirs.
	for _, object := range withDefault {
		route := t.newIngressRoute(object, object.Namespace+"."+object.Name, "spec.defaultBackend")
		// Host aliases narrow it, as they do a rule with no host. A rewrite is for rules only.
		route.Paths, route.Filters = []*string{&rootPath}, nil
		route.Claim = max(route.Claim, kongstate.Yields)
		t.attachBackend(route, object.Value.Spec.DefaultBackend, nil)
		t.AddRoute(route)
	}
}

// translateRules makes one route for each host and backend, with all their paths.
func (t *translation) translateRules(object ingress) {
	type routeKey struct {
		host    string
		backend ingressBackend
	}
	var routes []*kongstate.Route
	byKey := map[routeKey]*kongstate.Route{}
	for i, rule := range object.Value.Spec.Rules {
		host := strings.ToLower(rule.Host)
		if host != "" && !kongspec.IsRouteHost(host) {
			t.Report(object.Entry, findings.Errorf(findings.UnsupportedValue, "%q is not a host, so its rule is left out", rule.Host).
				At(fmt.Sprintf("spec.rules[%d].host", i)))
			continue
		}
		for j, path := range lo.FromPtr(rule.HTTP).Paths {
			field := fmt.Sprintf("spec.rules[%d].http.paths[%d]", i, j)
			paths := t.routePaths(object.Entry, path, field)
			if paths == nil {
				continue
			}
			key := routeKey{host, backendOf(object.Namespace, &path.Backend)}
			route := byKey[key]
			if route == nil {
				name := strings.Join([]string{object.Namespace, object.Name, key.backend.name, strings.ReplaceAll(host, "*", "_"), key.backend.port.String()}, ".")
				route = t.newIngressRoute(object, name, field)
				if host != "" {
					route.Hosts = slices.Insert(slices.DeleteFunc(route.Hosts, func(alias *string) bool { return *alias == host }), 0, &host)
				}
				t.attachBackend(route, &path.Backend, &rootPath)
				routes, byKey[key] = append(routes, route), route
			}
			route.Paths = append(route.Paths, lo.ToSlicePtr(paths)...)
		}
	}
	for _, route := range routes {
		t.AddRoute(route)
	}
}

func (t *translation) newIngressRoute(object ingress, name, field string) *kongstate.Route {
	route := &kongstate.Route{Route: kong.Route{Name: &name, StripPath: &no, PreserveHost: &yes}, Source: object.Entry, Field: field}
	settings := t.configureRoute(route)
	if settings.Rewrite != "" {
		type replace struct {
			URI string `json:"uri"`
		}
		config := lo.Must(json.Marshal(map[string]replace{"replace": {settings.Rewrite}}, jsontext.AllowInvalidUTF8(true)))
		route.Filters = []*kongstate.Plugin{kongstate.Generated(object.Entry, "request-transformer", config)}
	}
	return route
}

func (t *translation) translateTLS(object ingress) {
	for i, entry := range object.Value.Spec.TLS {
		// With no Secret, the hosts get the gateway's default certificate.
		if entry.SecretName == "" {
			continue
		}
		field := fmt.Sprintf("spec.tls[%d]", i)
		secret := store.Secrets.Beside(t.Snapshot, object.Entry, entry.SecretName)
		certificate, problem := t.KeyPair(store.Secrets.Ref(object.Namespace, entry.SecretName), secret.Entry)
		if problem != nil {
			t.Report(object.Entry, problem.At(field+".secretName"))
			continue
		}
		if len(entry.Hosts) == 0 {
			t.Report(object.Entry, findings.Warningf(findings.UnsupportedValue, "%s is served for no host, because none is listed", secret.Ref).At(field))
		}
		for j, host := range entry.Hosts {
			sni := &kongstate.SNI{Name: strings.ToLower(host), Certificate: certificate, Source: object.Entry, Field: fmt.Sprintf("%s.hosts[%d]", field, j)}
			if kongspec.IsSNI(sni.Name) {
				t.AddSNI(sni)
			} else {
				t.Report(object.Entry, findings.Errorf(findings.UnsupportedValue, "%q is not a TLS server name", host).At(sni.Field))
			}
		}
	}
}
