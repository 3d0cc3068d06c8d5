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

// applyUpstreamPolicy returns the policy, or nil if it does not exist.
func applyUpstreamPolicy(in *stage.Input, upstream *kongstate.Upstream, referrer *store.Entry, name string) *store.Entry {
	policy := store.KongUpstreamPolicies.GetLocal(in.Snapshot, referrer, name)
	entity := upstreamFor(lo.FromPtr(policy.Value).Spec)
	problem := applyBalancing(in, upstream, store.KongUpstreamPolicies.Ref(referrer.Namespace, name), policy.Entry, entity, "spec")
	in.Report(referrer, problem.At(annotations.UpstreamPolicyField))
	return policy.Entry
}

// applyBalancing sets an upstream's balancing and health checks from a source, which may be nil, or says
// why not. Those protect nothing, so without them the upstream is served with Kong's defaults.
func applyBalancing(in *stage.Input, upstream *kongstate.Upstream, name store.Ref, source *store.Entry, entity kong.Upstream, field string) *findings.Finding {
	verdict := "does not exist"
	if source != nil {
		problem := in.Validate(source)
		if err := kongspec.CheckUpstream(&entity, in.Options.Target.Edition); problem == nil && err != nil {
			problem = in.Report(source, findings.Errorf(findings.InvalidUpstreamPolicy, "%v", err).At(field))
		}
		if problem == nil {
			entity.Name, entity.Tags, entity.HostHeader = upstream.Name, upstream.Tags, cmp.Or(upstream.HostHeader, entity.HostHeader)
			upstream.Upstream = entity
			return nil
		}
		verdict = "is invalid"
	}
	return in.Missing(name, findings.Errorf(findings.InvalidUpstreamPolicy, "%s %s, so Kong's default balancing applies", name, verdict))
}

func upstreamFor(spec kongv1beta1.KongUpstreamPolicySpec) kong.Upstream {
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
