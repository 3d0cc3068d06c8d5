package backends

import (
	"cmp"

	"github.com/kong/go-kong/kong"
	kongv1beta1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1beta1"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// applyUpstreamPolicy sets an upstream's balancing and health checks. A policy protects nothing, so
// without it the upstream is served with Kong's defaults.
func applyUpstreamPolicy(in *stage.Input, upstream *kongstate.Upstream, referrer *store.Entry, name string) {
	policy := store.KongUpstreamPolicies.GetLocal(in.Snapshot, referrer, name)
	verdict := "does not exist"
	if policy.Entry != nil {
		in.Validate(policy.Entry)
		entity := upstreamFor(&policy.Value.Spec)
		problem := in.Unusable(policy.Entry)
		if err := kongspec.CheckUpstream(&entity, in.Options.Target.Edition); problem == nil && err != nil {
			problem = in.Report(policy.Entry, findings.Errorf(findings.InvalidUpstreamPolicy, "%v", err).At("spec"))
		}
		if problem == nil {
			entity.Name, entity.Tags, entity.HostHeader = upstream.Name, upstream.Tags, upstream.HostHeader
			upstream.Upstream = entity
			return
		}
		verdict = "is invalid"
	}
	problem := findings.Errorf(findings.InvalidUpstreamPolicy, "%s %s, so Kong's default balancing applies",
		store.KongUpstreamPolicies.Ref(referrer.Namespace, name), verdict).At(annotations.UpstreamPolicyField)
	in.Report(referrer, in.Missing(store.KongUpstreamPolicies.Ref(referrer.Namespace, name), problem))
}

func upstreamFor(spec *kongv1beta1.KongUpstreamPolicySpec) kong.Upstream {
	on, fallback := lo.FromPtr(spec.HashOn), lo.FromPtr(spec.HashOnFallback)
	upstream := kong.Upstream{
		Algorithm: spec.Algorithm, Slots: spec.Slots,
		HashOn: hashInput(on), HashOnHeader: on.Header, HashOnQueryArg: on.QueryArg, HashOnURICapture: on.URICapture,
		HashFallback: hashInput(fallback), HashFallbackHeader: fallback.Header, HashFallbackQueryArg: fallback.QueryArg,
		HashFallbackURICapture: fallback.URICapture,
		// Kong has one cookie for both.
		HashOnCookie: cmp.Or(on.Cookie, fallback.Cookie), HashOnCookiePath: cmp.Or(on.CookiePath, fallback.CookiePath),
	}
	if sticky := spec.StickySessions; sticky != nil {
		upstream.StickySessionsCookie, upstream.StickySessionsCookiePath = &sticky.Cookie, sticky.CookiePath
	}
	if checks := spec.Healthchecks; checks != nil {
		upstream.Healthchecks = &kong.Healthcheck{}
		if active := checks.Active; active != nil {
			upstream.Healthchecks.Active = &kong.ActiveHealthcheck{
				Type: active.Type, Concurrency: active.Concurrency, Timeout: active.Timeout, Headers: active.Headers,
				HTTPPath: active.HTTPPath, HTTPSSni: active.HTTPSSNI, HTTPSVerifyCertificate: active.HTTPSVerifyCertificate,
				Healthy: healthy(active.Healthy), Unhealthy: unhealthy(active.Unhealthy),
			}
		}
		if passive := checks.Passive; passive != nil {
			upstream.Healthchecks.Passive = &kong.PassiveHealthcheck{Type: passive.Type, Healthy: healthy(passive.Healthy), Unhealthy: unhealthy(passive.Unhealthy)}
		}
		if checks.Threshold != nil {
			upstream.Healthchecks.Threshold = new(float64(*checks.Threshold))
		}
	}
	return upstream
}

func hashInput(hash kongv1beta1.KongUpstreamHash) *string {
	switch {
	case hash.Input != nil:
		return new(string(*hash.Input))
	case hash.Header != nil:
		return new("header")
	case hash.Cookie != nil:
		return new("cookie")
	case hash.QueryArg != nil:
		return new("query_arg")
	case hash.URICapture != nil:
		return new("uri_capture")
	}
	return nil
}

func healthy(h *kongv1beta1.KongUpstreamHealthcheckHealthy) *kong.Healthy {
	if h == nil {
		return nil
	}
	return &kong.Healthy{HTTPStatuses: statuses(h.HTTPStatuses), Interval: h.Interval, Successes: h.Successes}
}

func unhealthy(u *kongv1beta1.KongUpstreamHealthcheckUnhealthy) *kong.Unhealthy {
	if u == nil {
		return nil
	}
	return &kong.Unhealthy{
		HTTPStatuses: statuses(u.HTTPStatuses), Interval: u.Interval, HTTPFailures: u.HTTPFailures, TCPFailures: u.TCPFailures, Timeouts: u.Timeouts,
	}
}

func statuses(list []kongv1beta1.HTTPStatus) []int {
	return lo.Map(list, func(status kongv1beta1.HTTPStatus, _ int) int { return int(status) })
}
