// Package backends fills in a Kong service and its upstream from a Kubernetes Service: its annotations,
// its endpoints and its KongUpstreamPolicy.
package backends

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/tls"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// KubeService is a Kubernetes Service.
type KubeService = store.Item[*corev1.Service]

// DefaultPort is the port of a Kong service that names none.
const DefaultPort = 80

// SettingsOf returns what a Service's annotations say. The result is shared.
func SettingsOf(service *store.Entry) *annotations.Service {
	return store.Derive(service, func(object *store.Entry) annotations.Service { return annotations.ParseService(object.Annotations()) })
}

// Prepare derives ahead the addresses in an EndpointSlice.
func Prepare(slice *store.Entry) { store.Derive(slice, readyAddresses) }

// Configure applies a Service's annotations to a Kong service and its upstream, over their
// defaults, and then those of the service's Facade. If any cannot be applied, the service gets that problem.
func Configure(in *stage.Input, certificates *tls.Registry, result *kongstate.Service, object KubeService) {
	settings := SettingsOf(object.Entry)
	result.AddProblem(in.Validate(object.Entry))
	author := object.Entry
	if result.Facade != nil {
		author, settings = result.Facade, new(annotations.ParseService(lo.Assign(object.Annotations(), result.Facade.Annotations())))
		result.AddProblem(in.Validate(author))
	}
	result.AddProblem(in.ReportAll(author, settings.Problems))
	protocol := lo.FromPtrOr(cmp.Or(settings.Protocol, result.Protocol), "http")
	result.AddProblem(in.Report(author, settings.CheckTLS(protocol)))
	if kongspec.IsWebSocket(protocol) && in.Options.Target.Edition != kongspec.Enterprise {
		result.AddProblem(in.Report(author, findings.Errorf(findings.EnterpriseOnly, "protocol %s needs Kong Enterprise", protocol).
			WithHint("http and https carry WebSockets too")))
	}
	if result.Problem != nil {
		// It gets no traffic, and what Kong might refuse in it stays out.
		return
	}

	result.Protocol = cmp.Or(settings.Protocol, result.Protocol)
	result.Path = cmp.Or(settings.Path, result.Path)
	if !slices.Contains([]string{"http", "https", "ws", "wss"}, protocol) {
		result.Path = nil
	}
	result.ConnectTimeout = cmp.Or(settings.ConnectTimeout, result.ConnectTimeout)
	result.ReadTimeout = cmp.Or(settings.ReadTimeout, result.ReadTimeout)
	result.WriteTimeout = cmp.Or(settings.WriteTimeout, result.WriteTimeout)
	result.Retries = cmp.Or(settings.Retries, result.Retries)
	if kongspec.VerifiesTLS(protocol) {
		configureTLS(in, certificates, result, author, settings)
	}
	result.Upstream.HostHeader = settings.HostHeader
	if settings.KongIngress != "" {
		applyKongIngress(in, result.Upstream, author, settings.KongIngress)
	}
	if settings.UpstreamPolicy != "" {
		result.Policy = applyUpstreamPolicy(in, result.Upstream, author, settings.UpstreamPolicy)
	}
}

func configureTLS(in *stage.Input, certificates *tls.Registry, result *kongstate.Service, object *store.Entry, settings *annotations.Service) {
	result.TLSVerify, result.TLSVerifyDepth = settings.TLSVerify, settings.TLSVerifyDepth
	if name := settings.ClientCert; name != "" {
		var problem *findings.Finding
		result.ClientCert, problem = certificates.KeyPair(store.Secrets.Ref(object.Namespace, name), store.Secrets.GetLocal(in.Snapshot, object, name).Entry)
		result.AddProblem(in.Report(object, problem.At(annotations.ClientCertField)))
	}
	trust := func(name store.Ref, holder *store.Entry, field string) {
		if ca := certificates.CACertificateIn(holder); ca != nil {
			result.Trust(ca.ID)
			return
		}
		absent := findings.Errorf(findings.InvalidCertificate, "%s does not exist or is not a CA certificate in effect", name)
		result.AddProblem(in.Report(object, in.Missing(name, absent.At(field).WithHint("%s", annotations.CAAdvice))))
	}
	for _, name := range settings.CASecrets {
		trust(store.Secrets.Ref(object.Namespace, name), store.Secrets.GetLocal(in.Snapshot, object, name).Entry, annotations.CASecretsField)
	}
	for _, name := range settings.CAConfigMaps {
		trust(store.ConfigMaps.Ref(object.Namespace, name), store.ConfigMaps.GetLocal(in.Snapshot, object, name).Entry, annotations.CAConfigMapsField)
	}
}
