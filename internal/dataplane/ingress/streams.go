package ingress

import (
	"fmt"
	"math"
	"strings"

	"github.com/kong/go-kong/kong"
	kongv1beta1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1beta1"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// addStreams comes after the Ingresses, whose services keep their names.
func (t *translation) addStreams() {
	for object := range store.TCPIngresses.All(t.in.Snapshot) {
		if !t.in.Owns(object.Entry) {
			continue
		}
		t.in.Validate(object.Entry)
		settings := annotations.ParseStream(object.Annotations(), t.in.Options.Target.Flavor)
		settings.Protocols = lo.CoalesceSliceOrEmpty(settings.Protocols, []string{"tcp", "tls"})
		for i, rule := range object.Value.Spec.Rules {
			t.addStream(object.Entry, i, rule, settings)
		}
		for i, entry := range object.Value.Spec.TLS {
			t.addTLS(object.Entry, i, entry.SecretName, entry.Hosts)
		}
	}
	for object := range store.UDPIngresses.All(t.in.Snapshot) {
		if !t.in.Owns(object.Entry) {
			continue
		}
		t.in.Validate(object.Entry)
		for i, rule := range object.Value.Spec.Rules {
			t.addStream(object.Entry, i, kongv1beta1.IngressRule{Port: rule.Port, Backend: rule.Backend}, annotations.Stream{Protocols: []string{"udp"}})
		}
	}
}

func (t *translation) addStream(object *store.Entry, index int, rule kongv1beta1.IngressRule, settings annotations.Stream) {
	field := fmt.Sprintf("spec.rules[%d]", index)
	if rule.Port < 1 || rule.Port > math.MaxUint16 {
		t.in.Report(object, findings.Errorf(findings.InvalidObject, "%d is not a port, so its rule is left out", rule.Port).At(field+".port"))
		return
	}
	key := backendKey{namespace: object.Namespace, name: rule.Backend.ServiceName}
	key.port = intstr.FromInt(lo.Clamp(rule.Backend.ServicePort, 0, math.MaxUint16+1))
	stream, routeSuffix, serviceSuffix := "tcp", "", ""
	if object.Type == store.UDPIngresses.Kind {
		stream, routeSuffix, serviceSuffix = "udp", ".udp", ".udp"
	} else if t.services[key] != nil {
		serviceSuffix = ".tcp" // An Ingress uses the port too, and a Kong service has one protocol.
	}
	key.stream = stream

	route := &kongstate.Route{
		Route: kong.Route{
			Name: new(fmt.Sprintf("%s.%s.%d%s", object.Namespace, object.Name, index, routeSuffix)), Tags: kongstate.Tags(object),
			Protocols: lo.ToSlicePtr(settings.Protocols), Destinations: []*kong.CIDRPort{{Port: &rule.Port}},
		},
		Source: object, Field: field, Claim: kongstate.Yields,
	}
	if settings.SNIs != nil {
		route.SNIs = lo.ToSlicePtr(settings.SNIs)
	} else if rule.Host != "" {
		route.SNIs = []*string{new(strings.ToLower(rule.Host))}
	}
	route.AddProblem(t.in.Validate(object))
	route.AddProblem(t.in.ReportAll(object, settings.Problems))
	if object.Defect != nil || settings.Problems != nil {
		route.Claim = kongstate.Widened // What is unreadable may be a server name.
	}
	if err := kongspec.CheckMatch(&route.Route, t.in.Options.Target.Kong); err != nil {
		t.in.Report(object, findings.Errorf(findings.UnsupportedValue, "Kong cannot match the rule").SoLeftOut(": "+err.Error()).At(field))
		route.LeftOut = &kongstate.LeftOut{AnyHost: true}
	}
	t.attachBackend(route, new(nameBackend(key, serviceSuffix)), nil)
	t.traffic.Routes = append(t.traffic.Routes, route)
}
