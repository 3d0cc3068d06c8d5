package translator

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
		t.Adopt(object.Entry)
		rules := store.DeriveWith(object.Entry, pathSyntax{t.Options.Target.Flavor, t.Class.LegacyRegex}, readRules)
		t.ReportAll(object.Entry, rules.findings)
		for i := range rules.routes {
			t.addIngressRoute(object, &rules.routes[i])
		}
		t.translateTLS(object)
		if object.Value.Spec.DefaultBackend != nil {
			withDefault = append(withDefault, object)
		}
	}
	// These come last, so that a service that rules use too is set up as theirs.
	for _, object := range withDefault {
		t.addIngressRoute(object, defaultRoute(object))
	}
}

func (t *translation) addIngressRoute(object ingress, rule *ingressRoute) {
	route := &kongstate.Route{
		Route:  kong.Route{ID: rule.id, Name: &rule.name, Hosts: rule.hosts, Paths: rule.paths, StripPath: &no, PreserveHost: &yes},
		Source: object.Entry, Field: rule.field, Gap: rule.gap,
	}
	settings := t.configureRoute(route)
	route.Block(t.Report(object.Entry, rule.problem))
	if rule.widened {
		route.Claim = kongstate.Widened
	}
	if len(route.Hosts) > 1 {
		route.Hosts = lo.UniqBy(route.Hosts, lo.FromPtr) // An alias may be the rule's own host.
	}
	if rule.isDefault {
		route.Claim = max(route.Claim, kongstate.Yields)
	} else if settings.Rewrite != "" {
		type replace struct {
			URI string `json:"uri"`
		}
		config := lo.Must(json.Marshal(map[string]replace{"replace": {settings.Rewrite}}, jsontext.AllowInvalidUTF8(true)))
		route.Filters = []*kongstate.Plugin{kongstate.Generated(object.Entry, "request-transformer", config)}
	}
	t.attachBackend(route, rule)
	t.addConfigured(route, settings, annotations.Criteria{})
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
