package rollout

import (
	"cmp"
	"slices"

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
		if staged := p.stagedConsumer(consumer, next); staged != nil {
			if consumers == nil {
				consumers = slices.Clone(next.Consumers)
			}
			consumers[i] = staged
		}
	}
	return consumers
}

// stagedConsumer returns a consumer without what must wait, or nil if nothing must.
func (p *planner) stagedConsumer(consumer *kongstate.Consumer, next *Entities) *kongstate.Consumer {
	old := cmp.Or(p.last.consumers()[*consumer.ID], noConsumer)
	guarded := func() bool { return lo.EveryBy(pluginsOfConsumer(consumer, next), p.isRunning) }
	memberships, groupWaits := p.stagedMemberships(consumer, old, guarded)
	waits := func(byName bool) bool {
		return groupWaits || !guarded() || p.mustWait(holding{namespace: consumer.Source.Namespace, byName: byName})
	}
	staged, differs := *consumer, !slices.Equal(memberships, consumer.Credentials.ACLs)
	if known, anyNew := consumer.Credentials.Among(old.Credentials); anyNew && waits(false) {
		staged.Credentials, differs = known, true
	}
	if known, anyNew := consumer.NamedAmong(old); anyNew && p.namesAuthenticate() && waits(true) {
		staged.Consumer, staged.Final, differs = known, &consumer.Consumer, true
	}
	if !differs {
		return nil
	}
	staged.Credentials.ACLs = memberships
	return new(staged)
}

// namesAuthenticate reports whether a worker may have a plugin to which a consumer's name is a credential.
func (p *planner) namesAuthenticate() bool {
	return p.goal.acls().byName || slices.ContainsFunc(p.Configs, func(config *Entities) bool { return config.acls().byName })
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
