package ingress

import (
	"math"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kongrant/kongrant/internal/dataplane/backends"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// backendKey is a port of a Service, as an Ingress names it.
type backendKey struct {
	namespace, name string
	port            intstr.IntOrString
}

// ingressBackend is a backend with the names of its Kong service, or the reason why it has none.
type ingressBackend struct {
	backendKey
	serviceID, serviceName, host *string
	problem                      *findings.Finding
}

func readBackend(namespace string, spec *networkingv1.IngressBackend) ingressBackend {
	if spec.Service == nil {
		return ingressBackend{
			backendKey: backendKey{namespace, lo.FromPtr(spec.Resource).Name, intstr.FromString("resource")},
			problem:    findings.Errorf(findings.InvalidKind, "only a Service can be a backend"),
		}
	}
	port := spec.Service.Port
	key := backendKey{namespace, spec.Service.Name, intstr.FromInt32(port.Number)}
	if port.Name != "" {
		key.port = intstr.FromString(port.Name)
	}
	named := kong.Service{
		Name: new(namespace + "." + key.name + "." + key.port.String()),
		Host: new(key.name + "." + namespace + "." + key.port.String() + ".svc"),
	}
	if !kongspec.IsHostname(*named.Host) || port.Name == "" && (port.Number < 1 || port.Number > math.MaxUint16) {
		return ingressBackend{backendKey: key, problem: findings.Errorf(findings.InvalidObject,
			"port %q of Service %q cannot be a backend: it needs a valid name, and a port's name or number", key.port.String(), key.name)}
	}
	lo.Must0(named.FillID("")) // It fails only without a name.
	return ingressBackend{backendKey: key, serviceID: named.ID, serviceName: named.Name, host: named.Host}
}

// attachBackend points a route at the Kong service for its backend, or blocks it.
func (t *translation) attachBackend(route *kongstate.Route, rule *ingressRoute) {
	backend := &rule.backend
	problem := backend.problem
	if problem == nil {
		if route.Backend = t.services[backend.backendKey]; route.Backend != nil {
			return
		}
		if object := store.Services.GetLocal(t.in.Snapshot, route.Source, backend.name); object.Entry != nil {
			entity := kong.Service{ID: backend.serviceID, Name: backend.serviceName, Host: backend.host}
			if !rule.isDefault {
				entity.Path = &rootPath
			}
			route.Backend = t.newService(object, backend.port, entity)
			t.services[backend.backendKey] = route.Backend
			return
		}
		name := store.Services.Ref(backend.namespace, backend.name)
		problem = t.in.Missing(name, findings.Errorf(findings.BackendNotFound, "%s does not exist", name))
	}
	// A defective Ingress is blocked already, and this may be only an echo of its defect.
	if route.Source.Defect != nil {
		return
	}
	problem = t.in.Report(route.Source, new(*problem).At(route.Field))
	if problem.Reason == findings.BackendNotFound || problem.Reason == findings.InvalidKind {
		route.NoBackend = &kongstate.NoBackend{Cause: problem, Absent: []store.Ref{store.Services.Ref(backend.namespace, backend.name)}}
	} else {
		// The Service may well exist, and have plugins.
		route.AddProblem(problem)
		route.Guarded = true
	}
}

func (t *translation) newService(object backends.KubeService, port intstr.IntOrString, entity kong.Service) *kongstate.Service {
	entity.Tags = kongstate.Tags(object.Entry)
	result := &kongstate.Service{
		Service: entity, Source: object.Entry, Backends: []*store.Entry{object.Entry},
		Upstream: &kongstate.Upstream{Upstream: kong.Upstream{Name: entity.Host, Tags: entity.Tags}},
	}
	t.traffic.Services = append(t.traffic.Services, result)
	servicePort, found := backends.FindPort(object, port)
	if found && servicePort.Port != backends.DefaultPort && servicePort.Port > 0 && servicePort.Port <= math.MaxUint16 {
		result.Port = new(int(servicePort.Port))
	}
	backends.Configure(t.in, t.certificates, result, object)
	if !found {
		t.in.Report(object.Entry, findings.Warningf(findings.PortNotFound, "an Ingress names port %s, which it does not have; requests get 503", port.String()).
			At("spec.ports"))
	} else if result.Problem == nil {
		result.Upstream.Targets = backends.TargetsAt(backends.Addresses(t.in, result, object, servicePort))
	}
	return result
}
