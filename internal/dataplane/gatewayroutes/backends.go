package gatewayroutes

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/kongrant/kongrant/internal/dataplane/backends"
	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/tls"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// backend is a resolved backendRef. If it has a problem, only its weight counts.
type backend struct {
	weight    int
	problem   *findings.Finding
	name      store.Ref
	object    backends.KubeService
	port      corev1.ServicePort
	protocol  string
	policy    *gatewayapi.TLSPolicy
	addresses []string
}

// ruleTarget is where a rule's requests go: to a service, or nowhere for lack of one.
type ruleTarget struct {
	service   *kongstate.Service
	policy    *gatewayapi.TLSPolicy
	script    *kongstate.Script
	noBackend *kongstate.NoBackend
}

// hidesPlugins reports whether a backend may have plugins that the route is not allowed to see.
func (b backend) hidesPlugins() bool {
	return b.problem != nil && (b.problem.Reason == findings.RefNotPermitted || b.problem.Reason == findings.Unknown)
}

// unused lists the backends of a rule that sends no request to any.
func unused(backends []backend, cause *findings.Finding) *kongstate.NoBackend {
	noBackend := &kongstate.NoBackend{Cause: cause}
	for _, b := range backends {
		if b.object.Entry != nil {
			noBackend.Services = append(noBackend.Services, b.object.Entry)
		} else if b.name.Name != "" {
			noBackend.Absent = append(noBackend.Absent, b.name)
		}
	}
	return noBackend
}

func (t *translation) resolveBackends(a *gatewayapi.Attachment, plan *servicePlan) []backend {
	backends := make([]backend, len(plan.backends))
	for i := range backends {
		ref := &plan.backends[i]
		backends[i].weight = ref.weight
		backends[i].problem = t.resolveBackend(a, ref, &backends[i])
		a.UnresolvedRefs = cmp.Or(a.UnresolvedRefs, backends[i].problem)
	}
	return backends
}

func (t *translation) resolveBackend(a *gatewayapi.Attachment, ref *backendPlan, b *backend) *findings.Finding {
	if !ref.isService {
		return t.in.Report(a.Route, findings.Errorf(findings.InvalidKind, "only a Service can be a backend").At(ref.field))
	}
	var row *kongstate.Reference
	if b.object, row = stage.Follow(t.in, store.Services, ref.link, ref.field); row.Problem != nil {
		return row.Problem
	}
	b.name = row.To
	row.Problem = t.in.Report(a.Route, t.checkBackend(a, ref, row.To, b).At(ref.field))
	return row.Problem
}

func (t *translation) checkBackend(a *gatewayapi.Attachment, ref *backendPlan, name store.Ref, b *backend) *findings.Finding {
	if b.object.Entry == nil {
		return t.in.Missing(name, findings.Errorf(findings.BackendNotFound, "%s does not exist", name))
	}
	if ref.port == nil {
		return findings.Errorf(findings.BackendNotFound, "the reference to %s needs a port", name)
	}
	var found bool
	b.port, found = backends.FindNumberedPort(b.object, *ref.port, a.Route.Type == store.UDPRoutes.Kind)
	if !found || *ref.port < 1 || *ref.port > math.MaxUint16 {
		return findings.Errorf(findings.BackendNotFound, "%s has no port %d", name, *ref.port)
	}
	if b.protocol = backendProtocol(a.Route, b); b.protocol == "" {
		return findings.Errorf(findings.UnsupportedProtocol, "Kong cannot take this route's traffic to port %d of %s in the protocol that it asks for",
			*ref.port, name)
	}
	if b.protocol == "http" && applicationProtocol(b.port) == "h2c" {
		t.in.Report(a.Route, findings.Warningf(findings.UnsupportedProtocol,
			"port %d of %s asks for h2c and gets HTTP/1.1: Kong speaks HTTP/2 to gRPC backends only", *ref.port, name).At(ref.field))
	}
	// What passes through is encrypted already, by the client.
	if a.Route.Type == store.UDPRoutes.Kind || len(a.Listeners) > 0 && lo.EveryBy(a.Listeners, (*gatewayapi.Listener).PassesThrough) {
		return nil
	}
	switch b.policy = t.gateways.PolicyFor(a, b.object.Entry, b.port.Name); {
	case b.policy == nil:
	case !b.policy.Usable():
		return findings.Errorf(findings.InvalidBackendTLS, "the BackendTLSPolicy of %s cannot be enforced", name).WithHint("see %s", b.policy.Ref)
	case b.protocol != "http" && b.protocol != "https":
		return findings.Errorf(findings.InvalidBackendTLS, "%s has a BackendTLSPolicy, which Kong cannot enforce over %s", name, b.protocol)
	default:
		b.protocol = "https"
	}
	return nil
}

func applicationProtocol(port corev1.ServicePort) string {
	return strings.TrimPrefix(strings.ToLower(lo.FromPtr(port.AppProtocol)), "kubernetes.io/")
}

// backendProtocol returns the protocol of the Kong service, or "" if there is none that fits.
func backendProtocol(route *store.Entry, b *backend) string {
	if annotated := backends.SettingsOf(b.object.Entry).Protocol; annotated != nil {
		fits := slices.Contains(kongspec.StreamProtocols, *annotated) == isStreamRoute(route) && (*annotated == "udp") == (route.Type == store.UDPRoutes.Kind)
		if fits {
			return *annotated
		}
		return ""
	}
	application := applicationProtocol(b.port)
	switch {
	case route.Type == store.UDPRoutes.Kind:
		return "udp"
	case isStreamRoute(route):
		return "tcp"
	case route.Type == store.GRPCRoutes.Kind && (application == "h2c" || application == "grpc" || application == "http"):
		return "grpc"
	case route.Type == store.GRPCRoutes.Kind:
		return "grpcs"
	case application == "https" || application == "wss":
		return "https"
	}
	return "http"
}

// newTarget adds the one Kong service whose upstream holds the pods of all usable backends.
func (t *translation) newTarget(a *gatewayapi.Attachment, plan *servicePlan, name *entityName, all []backend) ruleTarget {
	usable := make([]*backend, 0, 4) // A constant size stays on the stack.
	var problem *findings.Finding
	for i, b := range all {
		if problem = cmp.Or(problem, b.problem); b.problem == nil && b.weight > 0 {
			usable = append(usable, &all[i])
		}
	}
	if len(usable) == 0 {
		// The warning is reported only if no plugin answers.
		noWeight := findings.Warningf(findings.NoBackend, "the rule has no backend with a weight, so its requests fail").At(plan.field)
		return ruleTarget{noBackend: unused(all, cmp.Or(problem, noWeight))}
	}
	if name.id == nil {
		return ruleTarget{noBackend: unused(all, t.in.Report(a.Route, findings.Errorf(findings.InvalidObject, "Kong cannot name a service %q", name.name)))}
	}
	first := usable[0]
	tags := kongstate.Tags(a.Route)
	if len(all) == 1 {
		tags = kongstate.Tags(first.object.Entry)
	}
	result := &kongstate.Service{
		Service: kong.Service{ID: name.id, Name: &name.name, Host: &name.name, Tags: tags},
		Source:  a.Route, Upstream: &kongstate.Upstream{Upstream: kong.Upstream{Name: &name.name, Tags: tags}},
	}
	if port := int(usable[len(usable)-1].port.Port); port != backends.DefaultPort {
		result.Port = new(port)
	}
	if first.protocol != "http" {
		result.Protocol = new(first.protocol)
	}
	t.traffic.Services = append(t.traffic.Services, result)
	backends.Configure(t.in, t.certificates, result, first.object)
	for _, b := range usable {
		result.Backends = append(result.Backends, b.object.Entry)
		if b != first {
			t.checkAgreement(result, plan, first, b)
		}
		b.addresses = backends.Addresses(t.in, result, b.object, b.port)
	}
	target := ruleTarget{service: result, policy: first.policy}
	if result.Problem == nil {
		t.secure(result, first.policy)
		if plan.timeout != nil {
			result.ConnectTimeout, result.ReadTimeout, result.WriteTimeout = plan.timeout, plan.timeout, plan.timeout
		}
		result.Retries = cmp.Or(plan.retries, result.Retries)
		result.Upstream.Targets = weighTargets(usable)
		for _, b := range usable {
			backends.AddDraining(t.in, result.Upstream, b.object, b.port)
		}
		target.script = failShare(all, a.Route.Type == store.GRPCRoutes.Kind)
		if len(all) == 1 {
			t.noteDestination(result, first)
		}
	}
	return target
}

// checkAgreement breaks a service whose backends ask for different settings: it has one set only.
func (t *translation) checkAgreement(result *kongstate.Service, plan *servicePlan, first, other *backend) {
	x, y := *backends.SettingsOf(first.object.Entry), *backends.SettingsOf(other.object.Entry)
	result.AddProblem(cmp.Or(t.in.Validate(other.object.Entry), t.in.ReportAll(other.object.Entry, y.Problems)))
	x.ServiceUpstream, x.Protocol = y.ServiceUpstream, y.Protocol
	namesObjects := x.ClientCert != "" || x.UpstreamPolicy != "" || x.KongIngress != "" || x.CASecrets != nil || x.CAConfigMaps != nil
	agree := reflect.DeepEqual(x, y) && (!namesObjects || first.object.Namespace == other.object.Namespace)
	if result.Problem == nil && (!agree || first.protocol != other.protocol || !sameTLS(first.policy, other.policy)) {
		result.AddProblem(t.in.Report(result.Source, findings.Errorf(findings.Conflict,
			"backends %s and %s of one rule differ in protocol, annotations or BackendTLSPolicy", first.object.Ref, other.object.Ref).At(plan.field)))
	}
}

func sameTLS(x, y *gatewayapi.TLSPolicy) bool {
	if x == nil || y == nil {
		return x == y
	}
	return x.Hostname == y.Hostname && slices.EqualFunc(x.Authorities, y.Authorities, func(a, b *tls.Authority) bool { return *a.ID == *b.ID })
}

// secure applies a BackendTLSPolicy, which outranks the Service's annotations.
func (t *translation) secure(result *kongstate.Service, policy *gatewayapi.TLSPolicy) {
	if policy == nil {
		return
	}
	result.Protocol, result.TLSVerify, result.Upstream.HostHeader = new("https"), &yes, &policy.Hostname
	result.CACertificates = nil
	for _, authority := range policy.Authorities {
		result.Trust(t.certificates.Trust(authority).ID)
	}
}

// weighTargets spreads each backend's weight over its addresses.
func weighTargets(usable []*backend) (targets []kong.Target) {
	if len(usable) == 1 {
		return backends.TargetsAt(usable[0].addresses)
	}
	// Kong's balancer takes memory in proportion to the weights, so they are rounded past this one.
	const heaviest = 10_000
	var order []string
	shares, scale := map[string]float64{}, 1
	for _, b := range usable {
		for _, address := range b.addresses {
			if shares[address] == 0 {
				order = append(order, address)
			}
			shares[address] += float64(b.weight) / float64(len(b.addresses))
		}
		for step := scale; len(b.addresses) > 0 && scale*b.weight%len(b.addresses) != 0 && scale < math.MaxInt32; {
			scale += step
		}
	}
	factor := min(float64(scale), heaviest/lo.Max(lo.Values(shares)))
	for _, address := range order {
		targets = append(targets, kong.Target{Target: &address, Weight: new(max(int(math.Round(shares[address]*factor)), 1))})
	}
	return targets
}

// failShare returns the script that fails the requests whose backend is invalid or has no pod
// ready. Kong's balancer would give them to the other backends.
func failShare(backends []backend, isGRPC bool) *kongstate.Script {
	var total, invalid, idle int
	for _, b := range backends {
		if total += b.weight; b.problem != nil {
			invalid += b.weight
		} else if len(b.addresses) == 0 {
			idle += b.weight
		}
	}
	if invalid+idle == total {
		idle = 0 // With no target at all, Kong answers 503 by itself.
	}
	if invalid+idle == 0 {
		return nil
	}
	const exit = "\nif draw < %d then return kong.response.exit(%d, { message = %q }) end"
	script := &kongstate.Script{Lua: fmt.Sprintf("local draw = math.random() * %d", total)}
	if invalid > 0 {
		script.Purpose = "fail an invalid backend's share of the requests"
		status := 500
		if isGRPC {
			status = 503
		}
		script.Lua += fmt.Sprintf(exit, invalid, status, "A backend of this route is not valid")
	}
	if idle > 0 {
		script.Lua += fmt.Sprintf(exit, invalid+idle, 503, "A backend of this route has no ready endpoint")
	}
	return script
}
