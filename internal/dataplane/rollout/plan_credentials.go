package rollout

import (
	"cmp"
	"slices"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// A credential works as soon as it is stored, so a new credential waits for the plugins that restrict its consumer.

var noConsumer = &kongstate.Consumer{}

// withholdCredentials returns the consumers of the next push, or nil if none has a credential that must wait.
func (p *planner) withholdCredentials(next *Entities) (consumers []*kongstate.Consumer) {
	// Without routes a credential opens nothing. A database may hold others' routes.
	if !p.Database && len(p.last.Routes) == 0 {
		return nil
	}
	for i, consumer := range next.Consumers {
		old := cmp.Or(p.last.consumers()[*consumer.ID], noConsumer)
		guarded := func() bool { return lo.EveryBy(pluginsOfConsumer(consumer, next), p.isRunning) }
		memberships, groupWaits := p.stagedMemberships(consumer, old, guarded)
		known, anyNew := knownCredentials(consumer.Credentials, old.Credentials)
		if !anyNew || !groupWaits && guarded() && !p.mustWait(holding{namespace: consumer.Source.Namespace}) {
			if slices.Equal(memberships, consumer.Credentials.ACLs) {
				continue
			}
			known = consumer.Credentials
		}
		known.ACLs = memberships
		if consumers == nil {
			consumers = slices.Clone(next.Consumers)
		}
		consumers[i] = new(*consumer)
		consumers[i].Credentials = known
	}
	return consumers
}

// pluginsOfConsumer returns the instances that every worker must run before a consumer gets a new credential.
func pluginsOfConsumer(consumer *kongstate.Consumer, next *Entities) []*kongstate.Instance {
	plugins := slices.Clone(next.byCaller()[*consumer.ID])
	for _, group := range consumer.Groups {
		plugins = append(plugins, next.byCaller()[*group.ID]...)
	}
	return plugins
}

// isRunning reports whether every worker has an instance, whichever configuration the worker has loaded.
func (p *planner) isRunning(instance *kongstate.Instance) bool {
	return !p.Unsure && lo.EveryBy(p.Configs, func(config *Entities) bool {
		old := config.bySlot()[slotOf(instance)]
		return old != nil && p.sameSettings(config.isReadBack(), old, instance.Plugin)
	})
}

// knownCredentials leaves out the credentials that are new, ACL groups aside.
func knownCredentials(now, old kongstate.Credentials) (_ kongstate.Credentials, anyNew bool) {
	now.BasicAuths = keepKnown(now.BasicAuths, old.BasicAuths, &anyNew, func(c *kong.BasicAuth) *string { return c.Username })
	now.HMACAuths = keepKnown(now.HMACAuths, old.HMACAuths, &anyNew, func(c *kong.HMACAuth) *string { return c.Username })
	now.JWTs = keepKnown(now.JWTs, old.JWTs, &anyNew, func(c *kong.JWTAuth) *string { return c.Key })
	now.KeyAuths = keepKnown(now.KeyAuths, old.KeyAuths, &anyNew, func(c *kong.KeyAuth) *string { return c.Key })
	now.MTLSAuths = keepKnown(now.MTLSAuths, old.MTLSAuths, &anyNew, func(c *kong.MTLSAuth) *string { return c.SubjectName })
	now.OAuth2s = keepKnown(now.OAuth2s, old.OAuth2s, &anyNew, func(c *kong.Oauth2Credential) *string { return c.ClientID })
	return now, anyNew
}

func keepKnown[T any](now, old []T, anyNew *bool, key func(T) *string) []T {
	if slices.EqualFunc(now, old, func(a, b T) bool { return same(key(a), key(b)) }) {
		return now
	}
	known := lo.KeyBy(old, func(c T) string { return lo.FromPtr(key(c)) })
	kept := lo.Filter(now, func(c T, _ int) bool { return lo.HasKey(known, lo.FromPtr(key(c))) })
	*anyNew = *anyNew || len(kept) < len(now)
	return kept
}
