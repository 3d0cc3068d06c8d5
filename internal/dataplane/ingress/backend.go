package ingress

import (
	"cmp"
	"fmt"
	"math"
	"strings"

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
	// stream is tcp or udp for the backend of a TCPIngress or UDPIngress.
	stream string
	// facade says that name is a KongServiceFacade's, which has the port.
	facade bool
}

// ingressBackend is a backend with the names of its Kong service, or the reason why it has none.
type ingressBackend struct {
	backendKey
	serviceID, serviceName, host *string
	problem                      *findings.Finding
}

func readBackend(namespace string, spec *networkingv1.IngressBackend) ingressBackend {
	if spec.Service != nil {
		key := backendKey{namespace: namespace, name: spec.Service.Name, port: intstr.FromInt32(spec.Service.Port.Number)}
		if name := spec.Service.Port.Name; name != "" {
			key.port = intstr.FromString(name)
		}
		return nameBackend(key, "")
	}
	resource := lo.FromPtr(spec.Resource)
	key := backendKey{namespace: namespace, name: resource.Name, port: intstr.FromString("resource")}
	if resource.Kind != store.KongServiceFacades.Kind.Kind || lo.FromPtr(resource.APIGroup) != store.KongServiceFacades.Group {
		return ingressBackend{backendKey: key, problem: findings.Errorf(findings.InvalidKind, "only a Service or a KongServiceFacade can be a backend")}
	}
	key.facade = true
	name := namespace + "." + key.name + ".svc.facade"
	if !kongspec.IsHostname(name) {
		return ingressBackend{backendKey: key, problem: findings.Errorf(findings.InvalidObject, "%q is not the name of a KongServiceFacade", key.name)}
	}
	return ingressBackend{backendKey: key, serviceName: &name, host: &name}
}

// nameBackend names the Kong service for a port of a Service. A suffix sets it apart from the one for HTTP.
func nameBackend(key backendKey, suffix string) ingressBackend {
	namespace := key.namespace
	named := kong.Service{
		Name: new(namespace + "." + key.name + "." + key.port.String() + suffix),
		Host: new(key.name + "." + namespace + "." + key.port.String() + suffix + ".svc"),
	}
	if !kongspec.IsHostname(*named.Host) || key.port.Type == intstr.Int && (key.port.IntVal < 1 || key.port.IntVal > math.MaxUint16) {
		return ingressBackend{backendKey: key, problem: findings.Errorf(findings.InvalidObject,
			"port %q of Service %q cannot be a backend: it needs a valid name, and a port's name or number", key.port.String(), key.name)}
	}
	lo.Must0(named.FillID("")) // It fails only without a name.
	return ingressBackend{backendKey: key, serviceID: named.ID, serviceName: named.Name, host: named.Host}
}

// attachBackend points a route at the Kong service for its backend, or blocks it.
func (t *translation) attachBackend(route *kongstate.Route, backend *ingressBackend, path *string) {
	problem, absent := backend.problem, store.Services.Ref(backend.namespace, backend.name)
	var unused []*store.Entry
	if problem == nil {
		if route.Backend = t.services[backend.backendKey]; route.Backend != nil {
			t.reportPort(route)
			return
		}
		service := &kongstate.Service{Service: kong.Service{ID: backend.serviceID, Name: backend.serviceName, Host: backend.host, Path: path}}
		port := backend.port
		if backend.facade {
			facade := store.KongServiceFacades.GetLocal(t.in.Snapshot, route.Source, backend.name)
			if facade.Entry == nil || !t.in.Owns(facade.Entry) {
				// Nobody knows its Service, or the plugins of that.
				name := store.KongServiceFacades.Ref(backend.namespace, backend.name)
				missing := findings.Errorf(findings.BackendNotFound, "%s does not exist or is not of this ingress class", name)
				route.AddProblem(t.in.Report(route.Source, t.in.Missing(name, missing.At(route.Field))))
				route.Guarded = true
				return
			}
			service.Facade, absent.Name, port = facade.Entry, facade.Value.Spec.Backend.Name, intstr.FromInt32(facade.Value.Spec.Backend.Port)
		}
		if object := store.Services.GetLocal(t.in.Snapshot, route.Source, absent.Name); object.Entry != nil {
			t.addService(service, object, port, backend.stream)
			route.Backend, t.services[backend.backendKey] = service, service
			t.reportPort(route)
			return
		}
		problem = t.in.Missing(absent, findings.Errorf(findings.BackendNotFound, "%s does not exist", absent))
		if service.Facade != nil {
			t.in.Report(service.Facade, new(*problem).At("spec.backendRef"))
			unused = append(unused, service.Facade)
		}
	}
	// A defective Ingress is blocked already, and this may be only an echo of its defect.
	if route.Source.Defect != nil {
		return
	}
	problem = t.in.Report(route.Source, new(*problem).At(route.Field))
	if problem.Reason == findings.BackendNotFound || problem.Reason == findings.InvalidKind {
		route.NoBackend = &kongstate.NoBackend{Cause: problem, Services: unused, Absent: []store.Ref{absent}}
	} else {
		// The Service may well exist, and have plugins.
		route.AddProblem(problem)
		route.Guarded = true
	}
}

// addService completes a service that has its names.
func (t *translation) addService(result *kongstate.Service, object backends.KubeService, port intstr.IntOrString, stream string) {
	result.Source, result.Backends = cmp.Or(result.Facade, object.Entry), []*store.Entry{object.Entry}
	result.Tags = kongstate.Tags(result.Source)
	result.Upstream = &kongstate.Upstream{Upstream: kong.Upstream{Name: result.Host, Tags: result.Tags}}
	t.traffic.Services = append(t.traffic.Services, result)
	servicePort, found := backends.FindPort(object, port)
	if stream != "" {
		result.Protocol = new(stream)
		servicePort, found = backends.FindNumberedPort(object, port.IntVal, stream == "udp")
	}
	if found && servicePort.Port != backends.DefaultPort && servicePort.Port > 0 && servicePort.Port <= math.MaxUint16 {
		result.Port = new(int(servicePort.Port))
	}
	backends.Configure(t.in, t.certificates, result, object)
	if protocol := result.Protocol; stream != "" && *protocol != stream && (stream != "tcp" || *protocol != "tls") {
		result.AddProblem(t.in.Report(object.Entry, findings.Errorf(findings.UnsupportedProtocol,
			"it asks for protocol %s, and is a backend for %s", *protocol, stream)))
		result.Service = kong.Service{ID: result.ID, Name: result.Name, Host: result.Host, Tags: result.Tags, Protocol: new(stream)}
		result.ClientCert = nil
	}
	if !found {
		t.missingPorts[result] = portNotFound(object, port)
	} else if result.Problem == nil {
		result.Upstream.Targets = backends.TargetsAt(backends.Addresses(t.in, result, object, servicePort))
		backends.AddDraining(t.in, result.Upstream, object, servicePort)
	}
}

func portNotFound(object backends.KubeService, port intstr.IntOrString) *findings.Finding {
	var has []string
	for _, p := range object.Value.Spec.Ports {
		has = append(has, strings.TrimSpace(fmt.Sprintf("%s %d/%s", p.Name, p.Port, cmp.Or(p.Protocol, "TCP"))))
	}
	return findings.Warningf(findings.PortNotFound, "%s has no port %s, so requests get 503", object.Ref, port.String()).
		WithHint("its ports are: %s", cmp.Or(strings.Join(has, ", "), "none"))
}

// reportPort warns each route's own object, which is where its developer looks.
func (t *translation) reportPort(route *kongstate.Route) {
	if missing := t.missingPorts[route.Backend]; missing != nil {
		t.in.Report(route.Source, new(*missing).At(route.Field))
	}
}
