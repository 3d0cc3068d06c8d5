package backends

import (
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// applyKongIngress applies a KongIngress's upstream, the only part that Kong Ingress Controller 3 still reads.
func applyKongIngress(in *stage.Input, upstream *kongstate.Upstream, referrer *store.Entry, name string) {
	object := store.KongIngresses.GetLocal(in.Snapshot, referrer, name)
	spec := lo.FromPtr(object.Value)
	if spec.Proxy != nil || spec.Route != nil {
		in.Report(object.Entry, findings.Warningf(findings.UnsupportedValue, "its proxy and route have no effect").
			WithHint("annotate the Service or the Ingress instead"))
	}
	u := lo.FromPtr(spec.Upstream)
	entity := kong.Upstream{
		HostHeader: u.HostHeader, Algorithm: u.Algorithm, Slots: u.Slots, Healthchecks: u.Healthchecks,
		HashOn: u.HashOn, HashOnHeader: u.HashOnHeader, HashOnQueryArg: u.HashOnQueryArg, HashOnURICapture: u.HashOnURICapture,
		HashFallback: u.HashFallback, HashFallbackHeader: u.HashFallbackHeader, HashFallbackQueryArg: u.HashFallbackQueryArg,
		HashFallbackURICapture: u.HashFallbackURICapture, HashOnCookie: u.HashOnCookie, HashOnCookiePath: u.HashOnCookiePath,
	}
	problem := applyBalancing(in, upstream, store.KongIngresses.Ref(referrer.Namespace, name), object.Entry, entity, "upstream")
	in.Report(referrer, problem.At(annotations.KongIngressField))
}
