// Package ingress translates Ingresses, TCPIngresses and UDPIngresses into services, routes and server names.
package ingress

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/routesettings"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/tls"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

type ingress = store.Item[*networkingv1.Ingress]

// Values that many entities point at, and none changes.
var (
	yes, no  = true, false
	rootPath = "/"
)

type translation struct {
	in           *stage.Input
	certificates *tls.Registry
	traffic      kongstate.Traffic
	// services holds the one Kong service for each Service port that Ingresses name.
	services map[backendKey]*kongstate.Service
	// missingPorts has a warning for each of those whose Service lacks the port.
	missingPorts map[*kongstate.Service]*findings.Finding
}

// Prepare derives ahead what Translate would from an Ingress.
func Prepare(object *store.Entry, flavor kongspec.RouterFlavor) {
	store.DeriveWith(object, pathSyntax{flavor: flavor}, readRules)
}

// Translate returns the traffic of the Ingresses of our class.
func Translate(in *stage.Input, certificates *tls.Registry) kongstate.Traffic {
	t := &translation{in: in, certificates: certificates, services: make(map[backendKey]*kongstate.Service, store.Ingresses.Count(in.Snapshot))}
	t.missingPorts = map[*kongstate.Service]*findings.Finding{}
	var withDefault []ingress
	for object := range store.Ingresses.All(t.in.Snapshot) {
		if !t.in.Owns(object.Entry) {
			continue
		}
		t.in.Validate(object.Entry)
		rules := store.DeriveWith(object.Entry, pathSyntax{t.in.Options.Target.Flavor, t.in.Class.LegacyRegex}, readRules)
		t.in.ReportAll(object.Entry, rules.findings)
		for i := range rules.routes {
			t.addRoute(object, &rules.routes[i])
		}
		for i, entry := range object.Value.Spec.TLS {
			t.addTLS(object.Entry, i, entry.SecretName, entry.Hosts)
		}
		if object.Value.Spec.DefaultBackend != nil {
			withDefault = append(withDefault, object)
		}
	}
	// These come last, so that a service that rules use too is set up as theirs.
	for _, object := range withDefault {
		t.addRoute(object, defaultRoute(object))
	}
	t.addStreams()
	return t.traffic
}

func (t *translation) addRoute(object ingress, rule *ingressRoute) {
	route := &kongstate.Route{
		Route:  kong.Route{ID: rule.id, Name: &rule.name, Hosts: rule.hosts, Paths: rule.paths, StripPath: &no, PreserveHost: &yes},
		Source: object.Entry, Field: rule.field, Match: &rule.match, LeftOut: rule.leftOut,
	}
	settings := routesettings.Apply(t.in, route)
	route.AddProblem(t.in.Report(object.Entry, rule.problem))
	if rule.widened {
		route.Claim = kongstate.Widened
	}
	if len(route.Hosts) > 1 {
		route.Hosts = lo.UniqBy(route.Hosts, lo.FromPtr) // An alias may be the rule's own host.
	}
	switch {
	case rule.isDefault:
		route.Claim = max(route.Claim, kongstate.Yields)
	case settings.Rewrite == "":
	case t.in.Options.NoRewrites:
		route.AddProblem(t.in.Report(object.Entry, findings.Errorf(findings.UnsupportedValue, "the feature gate RewriteURIs is off").At(annotations.RewriteField)))
	default:
		type replace struct {
			URI string `json:"uri"`
		}
		config := lo.Must(json.Marshal(map[string]replace{"replace": {settings.Rewrite}}, jsontext.AllowInvalidUTF8(true)))
		route.Filters = []*kongstate.Plugin{kongstate.Generated(object.Entry, "request-transformer", config)}
	}
	servicePath := &rootPath
	if rule.isDefault {
		servicePath = nil
	}
	t.attachBackend(route, &rule.backend, servicePath)
	routesettings.Add(&t.traffic, route, settings, annotations.Criteria{})
}

// addTLS takes the entry at an index of spec.tls.
func (t *translation) addTLS(object *store.Entry, i int, secretName string, hosts []string) {
	// With no Secret, the hosts get the gateway's default certificate.
	if secretName == "" {
		return
	}
	field := fmt.Sprintf("spec.tls[%d]", i)
	secret := store.Secrets.GetLocal(t.in.Snapshot, object, secretName)
	certificate, problem := t.certificates.KeyPair(store.Secrets.Ref(object.Namespace, secretName), secret.Entry)
	if problem != nil {
		t.in.Report(object, problem.At(field+".secretName"))
		return
	}
	if len(hosts) == 0 {
		t.in.Report(object, findings.Warningf(findings.UnsupportedValue, "%s is not served, because its tls entry lists no hosts", secret.Ref).At(field))
	}
	for j, host := range hosts {
		sni := &kongstate.SNI{Name: strings.ToLower(host), Certificate: certificate, Source: object, Field: fmt.Sprintf("%s.hosts[%d]", field, j)}
		if kongspec.IsSNI(sni.Name) {
			t.traffic.SNIs = append(t.traffic.SNIs, sni)
		} else {
			t.in.Report(object, findings.Errorf(findings.UnsupportedValue, "%q is not a TLS server name", host).At(sni.Field))
		}
	}
}
