package kongstate

import (
	"fmt"
	"strings"
	"sync"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/common"
	"github.com/kongrant/kongrant/pkg/findings"
)

// manages reports whether a consumer, group or vault is ours to translate and can be.
func (b *Builder) manages(object *store.Entry, controlPlane *common.ControlPlaneRef) bool {
	if controlPlane.IsKonnect() {
		return b.inControlPlane && b.Adopt(object) == nil
	}
	return b.Owns(object) && b.Adopt(object) == nil
}

// addConsumerGroups returns the groups that made it into the state, by their objects.
func (b *Builder) addConsumerGroups() map[*store.Entry]*ConsumerGroup {
	var groups []*ConsumerGroup
	for object := range store.KongConsumerGroups.All(b.Snapshot) {
		if !b.manages(object.Entry, object.Value.Spec.ControlPlaneRef) {
			continue
		}
		if b.Options.Target.Edition != kongspec.Enterprise {
			b.Report(object.Entry, findings.Errorf(findings.EnterpriseOnly, "consumer groups need Kong Enterprise"))
			continue
		}
		group := &ConsumerGroup{kong.ConsumerGroup{Name: &object.Name, Tags: Tags(object.Entry)}, object.Entry}
		if b.inControlPlane && object.Value.Spec.Name != "" {
			group.Name = &object.Value.Spec.Name
		}
		lo.Must0(group.FillID("")) // It fails only without a name.
		groups = append(groups, group)
	}
	b.state.ConsumerGroups = settle(b, ConsumerGroupName, groups,
		func(g *ConsumerGroup) (string, *store.Entry) { return *g.Name, g.Source },
		func(loser, winner *ConsumerGroup) {
			b.Report(loser.Source, nameTaken(ConsumerGroupName, *loser.Name, winner.Source))
		})
	return lo.KeyBy(b.state.ConsumerGroups, func(g *ConsumerGroup) *store.Entry { return g.Source })
}

func (b *Builder) addConsumers(groups map[*store.Entry]*ConsumerGroup) {
	consumers := make([]*Consumer, 0, store.KongConsumers.Count(b.Snapshot))
	for object := range store.KongConsumers.All(b.Snapshot) {
		if !b.manages(object.Entry, object.Value.Spec.ControlPlaneRef) {
			continue
		}
		if entity := store.Derive(object.Entry, readConsumer); entity.ID != nil {
			consumers = append(consumers, &Consumer{Consumer: *entity, Source: object.Entry})
		} else {
			b.Report(object.Entry, findings.Errorf(findings.InvalidObject, "a consumer needs a username or a custom_id"))
		}
	}
	b.state.Consumers = b.settleConsumers(consumers)
	b.addCredentials(b.state.Consumers)
	for _, consumer := range b.state.Consumers {
		b.joinGroups(consumer, groups)
	}
}

func readConsumer(object *store.Entry) kong.Consumer {
	fields := store.KongConsumers.Item(object).Value
	consumer := kong.Consumer{Username: lo.EmptyableToPtr(fields.Username), CustomID: lo.EmptyableToPtr(fields.CustomID), Tags: Tags(object)}
	if consumer.Username != nil {
		lo.Must0(consumer.FillID(""))
	} else if consumer.CustomID != nil {
		consumer.ID = StableID("consumer", fields.CustomID)
	}
	return consumer
}

func (b *Builder) settleConsumers(consumers []*Consumer) []*Consumer {
	// Kong looks a reference up as a username first, so such a name would capture another's plugins.
	byID := sync.OnceValue(func() map[string]*Consumer { return lo.KeyBy(consumers, func(c *Consumer) string { return *c.ID }) })
	settled := lo.Reject(consumers, func(c *Consumer, _ int) bool {
		name := strings.ToLower(lo.FromPtr(c.Username))
		captures := isUUID(name) && byID()[name] != nil
		if captures {
			b.Report(c.Source, nameTaken(ConsumerID, name, byID()[name].Source).At("username"))
		}
		return captures
	})
	for _, kind := range []NameKind{Username, CustomID} {
		name := func(c *Consumer) string { return lo.FromPtr(lo.Ternary(kind == Username, c.Username, c.CustomID)) }
		settled = settle(b, kind, settled,
			func(c *Consumer) (string, *store.Entry) { return name(c), c.Source },
			func(loser, winner *Consumer) {
				b.Report(loser.Source, nameTaken(kind, name(loser), winner.Source).At(string(kind)))
			})
	}
	return settled
}

// joinGroups resolves a consumer's groups: name, or namespace/name under a grant.
func (b *Builder) joinGroups(consumer *Consumer, groups map[*store.Entry]*ConsumerGroup) {
	for i, entry := range store.KongConsumers.Item(consumer.Source).Value.ConsumerGroups {
		field := fmt.Sprintf("consumerGroups[%d]", i)
		if b.Options.Target.Edition != kongspec.Enterprise {
			b.Report(consumer.Source, findings.Warningf(findings.EnterpriseOnly, "consumer groups need Kong Enterprise, so it joins none").At("consumerGroups"))
			return
		}
		link := store.Link{From: consumer.Source, Namespace: consumer.Source.Namespace, Name: entry}
		if namespace, name, qualified := strings.Cut(entry, "/"); qualified {
			link.Namespace, link.Name = namespace, name
		}
		object, row := Follow(b, store.KongConsumerGroups, link, field)
		if group := groups[object.Entry]; group != nil {
			consumer.Groups = append(consumer.Groups, group)
		} else if row.Problem == nil {
			absent := findings.Errorf(findings.InvalidReference, "%s does not exist or is not in effect", row.To).At(field)
			row.Problem = b.Report(consumer.Source, b.Missing(row.To, absent))
		}
	}
	if len(consumer.Groups) > 1 {
		consumer.Groups = lo.Uniq(consumer.Groups)
	}
}
