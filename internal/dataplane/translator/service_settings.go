package translator

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

type service = store.Item[*corev1.Service]

// defaultPort is the port of a Kong service that names none.
const defaultPort = 80

func serviceSettings(object *store.Entry) annotations.Service {
	return annotations.ParseService(object.Annotations())
}

// configureService applies a Service's annotations to a Kong service and its upstream, over their
// defaults. If any cannot be applied, the service is broken.
func (t *translation) configureService(result *kongstate.Service, object service) {
	settings := store.Derive(object.Entry, serviceSettings)
	result.Break(t.Adopt(object.Entry))
	result.Break(t.ReportAll(object.Entry, settings.Problems))
	protocol := lo.FromPtrOr(cmp.Or(settings.Protocol, result.Protocol), "http")
	result.Break(t.Report(object.Entry, settings.CheckTLS(protocol)))
	if (protocol == "ws" || protocol == "wss") && t.Options.Target.Edition != kongspec.Enterprise {
		result.Break(t.Report(object.Entry, findings.Errorf(findings.EnterpriseOnly, "protocol %s needs Kong Enterprise", protocol).
			WithHint("http and https carry WebSockets too")))
	}
	if result.Broken != nil {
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
		t.configureTLS(result, object.Entry, settings)
	}
	result.Upstream.HostHeader = settings.HostHeader
	if settings.UpstreamPolicy != "" {
		t.applyUpstreamPolicy(result.Upstream, object.Entry, settings.UpstreamPolicy)
	}
}

func (t *translation) configureTLS(result *kongstate.Service, object *store.Entry, settings *annotations.Service) {
	result.TLSVerify, result.TLSVerifyDepth = settings.TLSVerify, settings.TLSVerifyDepth
	if name := settings.ClientCert; name != "" {
		var problem *findings.Finding
		result.ClientCert, problem = t.KeyPair(store.Secrets.Ref(object.Namespace, name), store.Secrets.Beside(t.Snapshot, object, name).Entry)
		if problem != nil {
			result.Break(t.Report(object, problem.At(annotations.ClientCertField)))
		}
	}
	trust := func(name store.Ref, holder *store.Entry, field string) {
		if ca := t.CACertificateIn(holder); ca != nil {
			result.CACertificates = append(result.CACertificates, ca.ID)
			return
		}
		absent := findings.Errorf(findings.InvalidCertificate, "%s does not exist or is not a CA certificate in effect", name)
		result.Break(t.Report(object, t.Missing(name, absent.At(field).WithHint("%s", annotations.CAAdvice))))
	}
	for _, name := range settings.CASecrets {
		trust(store.Secrets.Ref(object.Namespace, name), store.Secrets.Beside(t.Snapshot, object, name).Entry, annotations.CASecretsField)
	}
	for _, name := range settings.CAConfigMaps {
		trust(store.ConfigMaps.Ref(object.Namespace, name), store.ConfigMaps.Beside(t.Snapshot, object, name).Entry, annotations.CAConfigMapsField)
	}
	result.CACertificates = lo.Uniq(result.CACertificates)
}
