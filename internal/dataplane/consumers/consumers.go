// Package consumers translates KongConsumers, with their credentials, and KongConsumerGroups.
package consumers

import (
	"fmt"
	"strings"
	"sync"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/claims"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/policy"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Translate returns the target's callers. declared holds each KongConsumer's credential objects, and
// authorities the ids of the CA certificates.
func Translate(in *stage.Input, declared map[*store.Entry][]*store.Entry, authorities []string) kongstate.Callers {
	groups := readGroups(in)
	consumers := settleConsumers(in, policy.LimitConsumers(in, readConsumers(in)))
	addCredentials(in, consumers, declared, authorities)
	byObject := lo.KeyBy(groups, func(g *kongstate.ConsumerGroup) *store.Entry { return g.Source })
	for _, consumer := range consumers {
		joinGroups(in, consumer, byObject)
	}
	return kongstate.Callers{Consumers: consumers, Groups: groups}
}

// Prepare derives ahead what Translate would from a KongConsumer or a Secret.
func Prepare(object *store.Entry) {
	if object.Type == store.KongConsumers.Kind {
		kongstate.ConsumerOf(object)
	} else if annotations.CredentialType(object.Object.GetLabels()) != "" {
		store.Derive(object, readCredential)
	}
}

// IsCredentialType reports whether a kind of shared name is the keys of one type of credential.
func IsCredentialType(kind kongstate.NameKind) bool { return credentialReaders[string(kind)] != nil }

func readGroups(in *stage.Input) []*kongstate.ConsumerGroup {
	var groups []*kongstate.ConsumerGroup
	for object := range store.KongConsumerGroups.All(in.Snapshot) {
		if !in.Manages(object.Entry, object.Value.Spec.ControlPlaneRef) {
			continue
		}
		if in.Options.Target.Edition != kongspec.Enterprise {
			in.Report(object.Entry, findings.Errorf(findings.EnterpriseOnly, "consumer groups need Kong Enterprise"))
			continue
		}
		group := &kongstate.ConsumerGroup{ConsumerGroup: kong.ConsumerGroup{Name: &object.Name, Tags: kongstate.Tags(object.Entry)}, Source: object.Entry}
		if in.InControlPlane && object.Value.Spec.Name != "" {
			group.Name = &object.Value.Spec.Name
		}
		if strings.HasPrefix(*group.Name, kongstate.OwnGroupPrefix) && !in.Trusted.Includes(object.Namespace) {
			// An acl with include_consumer_groups would take it for one of the groups that confine consumers.
			in.Report(object.Entry, findings.Errorf(findings.InvalidObject, "names that start with %s are reserved", kongstate.OwnGroupPrefix).At("spec.name"))
			continue
		}
		lo.Must0(group.FillID("")) // It fails only without a name.
		groups = append(groups, group)
	}
	return claims.Unique(in, kongstate.ConsumerGroupName, "", groups, func(g *kongstate.ConsumerGroup) (string, *store.Entry) { return *g.Name, g.Source })
}

func readConsumers(in *stage.Input) []*kongstate.Consumer {
	consumers := make([]*kongstate.Consumer, 0, store.KongConsumers.Count(in.Snapshot))
	for object := range store.KongConsumers.All(in.Snapshot) {
		if !in.Manages(object.Entry, object.Value.Spec.ControlPlaneRef) {
			continue
		}
		if entity := kongstate.ConsumerOf(object.Entry); entity.ID != nil {
			consumers = append(consumers, &kongstate.Consumer{Consumer: *entity, Source: object.Entry})
		} else {
			in.Report(object.Entry, findings.Errorf(findings.InvalidObject, "a consumer needs a username or a custom_id"))
		}
	}
	return consumers
}

func settleConsumers(in *stage.Input, consumers []*kongstate.Consumer) []*kongstate.Consumer {
	// Kong looks a reference up as a username first, so such a name would capture another's plugins.
	byID := sync.OnceValue(func() map[string]*kongstate.Consumer {
		return lo.KeyBy(consumers, func(c *kongstate.Consumer) string { return *c.ID })
	})
	settled := lo.Reject(consumers, func(c *kongstate.Consumer, _ int) bool {
		name := strings.ToLower(lo.FromPtr(c.Username))
		captures := kongstate.IsUUID(name) && byID()[name] != nil
		if captures {
			in.Report(c.Source, claims.NameTaken(kongstate.ConsumerID, name, byID()[name].Source).At("username"))
		}
		return captures
	})
	settled = claims.Unique(in, kongstate.Username, "username", settled,
		func(c *kongstate.Consumer) (string, *store.Entry) { return lo.FromPtr(c.Username), c.Source })
	return claims.Unique(in, kongstate.CustomID, "custom_id", settled,
		func(c *kongstate.Consumer) (string, *store.Entry) { return lo.FromPtr(c.CustomID), c.Source })
}

// GroupLink reads an entry of a consumer's groups: name, or namespace/name under a grant.
func GroupLink(consumer *store.Entry, entry string) store.Link {
	if namespace, name, qualified := strings.Cut(entry, "/"); qualified {
		return store.Link{From: consumer, Namespace: namespace, Name: name}
	}
	return store.Link{From: consumer, Namespace: consumer.Namespace, Name: entry}
}

func joinGroups(in *stage.Input, consumer *kongstate.Consumer, groups map[*store.Entry]*kongstate.ConsumerGroup) {
	for i, entry := range store.KongConsumers.Item(consumer.Source).Value.ConsumerGroups {
		field := fmt.Sprintf("consumerGroups[%d]", i)
		if in.Options.Target.Edition != kongspec.Enterprise {
			in.Report(consumer.Source, findings.Warningf(findings.EnterpriseOnly, "consumer groups need Kong Enterprise, so it joins none").At("consumerGroups"))
			return
		}
		object, row := stage.Follow(in, store.KongConsumerGroups, GroupLink(consumer.Source, entry), field)
		if group := groups[object.Entry]; group != nil {
			consumer.Groups = append(consumer.Groups, group)
		} else if row.Problem == nil {
			absent := findings.Errorf(findings.InvalidReference, "%s does not exist or is not in effect", row.To).At(field)
			row.Problem = in.Report(consumer.Source, in.Missing(row.To, absent))
		}
	}
	if len(consumer.Groups) > 1 {
		consumer.Groups = lo.Uniq(consumer.Groups)
	}
}
