package translator

import (
	"math"

	"github.com/kong/go-kong/kong"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// ingressBackend is a port of a Service, as an Ingress names it.
type ingressBackend struct {
	namespace, name string
	port            intstr.IntOrString
}

func backendOf(namespace string, backend *networkingv1.IngressBackend) ingressBackend {
	switch service := backend.Service; {
	case service != nil && service.Port.Name != "":
		return ingressBackend{namespace, service.Name, intstr.FromString(service.Port.Name)}
	case service != nil:
		return ingressBackend{namespace, service.Name, intstr.FromInt32(service.Port.Number)}
	case backend.Resource != nil:
		return ingressBackend{namespace, backend.Resource.Name, intstr.FromString("resource")}
	}
	return ingressBackend{namespace: namespace}
}

// attachBackend points a route at the Kong service for its backend, or blocks it.
func (t *translation) attachBackend(route *kongstate.Route, backend *networkingv1.IngressBackend, servicePath *string) {
	refuse := func(problem *findings.Finding) {
		// In a defective Ingress, this is only an echo of the defect.
		if route.Source.Defect == nil {
			route.Block(t.Report(route.Source, problem.At(route.Field)))
		}
	}
	if backend.Service == nil {
		refuse(findings.Errorf(findings.InvalidKind, "only a Service can be a backend"))
		return
	}
	key := backendOf(route.Source.Namespace, backend)
	if route.Backend = t.ingressServices[key]; route.Backend != nil {
		return
	}
	object := store.Services.Beside(t.Snapshot, route.Source, key.name)
	port := key.port.String()
	host := key.name + "." + key.namespace + "." + port + ".svc"
	switch {
	case object.Entry == nil:
		name := store.Services.Ref(key.namespace, key.name)
		refuse(t.Missing(name, findings.Errorf(findings.BackendNotFound, "%s does not exist", name)))
	case !kongspec.IsHostname(host) || key.port.Type == intstr.Int && (key.port.IntVal < 1 || key.port.IntVal > math.MaxUint16):
		refuse(findings.Errorf(findings.InvalidObject, "port %q of %s cannot be a backend: a port needs a valid name or number", port, object.Ref))
	default:
		route.Backend = t.newIngressService(object, key.port, kong.Service{
			Name: new(key.namespace + "." + key.name + "." + port), Host: &host, Path: servicePath,
		})
		t.ingressServices[key] = route.Backend
	}
}

func (t *translation) newIngressService(object service, port intstr.IntOrString, entity kong.Service) *kongstate.Service {
	entity.Tags = kongstate.Tags(object.Entry)
	result := &kongstate.Service{
		Service: entity, Source: object.Entry, Backends: []*store.Entry{object.Entry},
		Upstream: &kongstate.Upstream{Upstream: kong.Upstream{Name: entity.Host, Tags: entity.Tags}},
	}
	t.AddService(result)
	servicePort, found := findPort(object, port)
	if found && servicePort.Port != defaultPort && servicePort.Port > 0 && servicePort.Port <= math.MaxUint16 {
		result.Port = new(int(servicePort.Port))
	}
	t.configureService(result, object)
	if !found {
		t.Report(object.Entry, findings.Warningf(findings.PortNotFound, "an Ingress names port %s, which it does not have; requests get 503", port.String()).
			At("spec.ports"))
	} else if result.Broken == nil {
		for _, address := range t.addresses(result, object, servicePort) {
			result.Upstream.Targets = append(result.Upstream.Targets, kong.Target{Target: &address})
		}
	}
	return result
}
