package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// admissionKey is the config of the acl on each side, and the types of authentication before it.
type admissionKey struct{ before, after, authentication string }

// admission sorts the consumers that can authenticate by the sides on which they get past the acl.
type admission struct {
	refused, opened Callers
	both            map[*kongstate.Consumer]bool
}

func (t *takeover) findCallers() {
	for _, consumer := range slices.Concat(t.before.GatewayWideCallers(), t.after.GatewayWideCallers()) {
		old, now := t.before.consumers[consumer.Source.Ref], t.after.consumers[consumer.Source.Ref]
		if old == nil || now == nil {
			continue
		}
		own := caller{before: t.before.Instances.Own(old), after: t.after.Instances.Own(now)}
		if slices.ContainsFunc(own.types(), func(pluginType string) bool { return !alike(own.before.Of(pluginType), own.after.Of(pluginType)) }) {
			t.ownPluginsDiffer = append(t.ownPluginsDiffer, now)
		}
	}
}

// compareCallers compares who gets in, and then the plugins that run for them.
func (t *takeover) compareCallers(old, now answer, examples []string) {
	everyone := caller{before: t.before.Chain(old.route), after: t.after.Chain(now.route)}
	admitted := t.admissionOf(everyone)
	if admitted.refused.Count > 0 {
		t.addOn(now.route, Change{Kind: Refused, Subject: "requests", Outage: true, Callers: admitted.refused, Detail: "they get 403", Requests: examples})
	}
	if admitted.opened.Count > 0 {
		t.addOn(now.route, Change{Kind: Opened, Subject: "requests", ProtectionLost: true, Callers: admitted.opened, Detail: "they got 403", Requests: examples})
	}
	// An acl that confines consumers has no meaning besides whom it admits.
	confines := lo.SomeBy(lo.Compact([]*kongstate.Instance{everyone.before.Of(kongstate.ACL), everyone.after.Of(kongstate.ACL)}), isGenerated)
	untold := func(runs chain.Chain, a answer) chain.Chain {
		return chain.Chain{Runs: lo.Reject(runs.Runs, func(i *kongstate.Instance, _ int) bool {
			return a.speaksFor(i) || confines && i.Plugin.Type == kongstate.ACL
		})}
	}
	consumers := lo.FilterMap(slices.Concat(t.before.Paired(old.route), t.after.Paired(now.route), t.ownPluginsDiffer),
		func(consumer *kongstate.Consumer, _ int) (*kongstate.Consumer, bool) {
			consumer = t.after.consumers[consumer.Source.Ref]
			return consumer, admitted.both[consumer]
		})
	callers := lo.Map(effect.SortConsumers(consumers), func(consumer *kongstate.Consumer, _ int) caller {
		return caller{
			consumer: consumer,
			before:   untold(t.before.ChainFor(everyone.before, old.route, t.before.consumers[consumer.Source.Ref]), old),
			after:    untold(t.after.ChainFor(everyone.after, now.route, consumer), now),
		}
	})
	common := caller{before: untold(everyone.before, old), after: untold(everyone.after, now)}
	for _, change := range compareChains(common, callers, func(swap) bool { return true }) {
		script := now.route.Script
		if script != nil && change.Kind == Gained && *change.After == now.route.Source.Ref && strings.HasSuffix(change.Subject, "-function") {
			change.Detail = "it is there to " + cmp.Or(script.Purpose, "answer 503 for the share of a backend with no endpoints")
		}
		change.Requests = examples
		t.addOn(now.route, *change)
	}
	t.checkAnonymous(now.route, everyone)
}

func (t *takeover) admissionOf(everyone caller) *admission {
	var key admissionKey
	permits := func(runs chain.Chain, config *string) func(*kongstate.Consumer) bool {
		acl := runs.Of(kongstate.ACL)
		if acl == nil {
			return func(*kongstate.Consumer) bool { return true }
		}
		*config = string(acl.Plugin.Config)
		return acl.Plugin.ACLLists().Permits
	}
	before, after := permits(everyone.before, &key.before), permits(everyone.after, &key.after)
	types := lo.Filter(lo.Intersect(everyone.before.Types(), everyone.after.Types()), func(name string, _ int) bool { return kongspec.MayIdentify(name) })
	if key.authentication = strings.Join(types, ","); t.admissions[key] != nil {
		return t.admissions[key]
	}
	result := &admission{both: map[*kongstate.Consumer]bool{}}
	_, anonymous := t.after.Anonymous(everyone.after)
	for _, now := range t.after.State.Consumers {
		old := t.before.consumers[now.Source.Ref]
		if old == nil || now != anonymous && !canPass(old, types) {
			continue
		}
		switch was, is := before(old), after(now); {
		case was && is:
			result.both[now] = true
		case was:
			result.refused.add(now)
		case is:
			result.opened.add(now)
		}
	}
	// The anonymous consumer is not part of the key.
	if anonymous == nil {
		t.admissions[key] = result
	}
	return result
}

// canPass reports whether one of some types of plugin could identify a consumer.
func canPass(consumer *kongstate.Consumer, types []string) bool {
	counts := consumer.Credentials.Counts()
	return slices.ContainsFunc(types, func(name string) bool { return counts[name] > 0 || !kongspec.AuthenticatesConsumers(name) })
}
