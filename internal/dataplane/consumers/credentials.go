package consumers

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/claims"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/untrusted"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// heldCredential is one entry of a consumer's list.
type heldCredential struct {
	*credential
	consumer *kongstate.Consumer
	index    int
}

func (h heldCredential) field() string { return fmt.Sprintf("credentials[%d]", h.index) }

// claimant is the object whose age counts: a new credential object does not get that of its consumer.
func (h heldCredential) claimant() *store.Entry {
	if h.secret.Type.Operator {
		return h.secret
	}
	return h.consumer.Source
}

// reportCredential blames the object that asks for a credential.
func reportCredential(in *stage.Input, h heldCredential, finding *findings.Finding) {
	if h.secret.Type.Operator {
		in.Report(h.secret, finding.At("spec"))
	} else {
		in.Report(h.consumer.Source, finding.At(h.field()))
	}
}

func addDeclaredCredentials(in *stage.Input, consumers []*kongstate.Consumer, declared map[*store.Entry][]*store.Entry, byType map[string][]heldCredential) {
	if len(declared) == 0 {
		return
	}
	for _, consumer := range consumers {
		for _, object := range declared[consumer.Source] {
			found, problem := checkCredential(in, object)
			if problem != nil {
				in.Report(object, problem.At("spec"))
				continue
			}
			byType[found.kind] = append(byType[found.kind], heldCredential{credential: found, consumer: consumer})
		}
		delete(declared, consumer.Source)
	}
	for consumer, objects := range declared {
		for _, object := range objects {
			in.Report(object, kongstate.NotInEffect(consumer.Ref).At(kongstate.ConsumerRefField))
		}
	}
}

func addCredentials(in *stage.Input, consumers []*kongstate.Consumer, declared map[*store.Entry][]*store.Entry, authorities []string) {
	byType := map[string][]heldCredential{}
	for _, consumer := range consumers {
		for i, name := range store.KongConsumers.Item(consumer.Source).Value.Credentials {
			held := heldCredential{consumer: consumer, index: i}
			var problem *findings.Finding
			if held.credential, problem = findCredential(in, consumer.Source, name); problem != nil {
				in.Report(consumer.Source, problem.At(held.field()))
				continue
			}
			if held.authority != "" && !slices.Contains(authorities, held.authority) && !in.Options.ForeignCAs {
				reportCredential(in, held, findings.Errorf(findings.InvalidCertificateRef,
					"no CA certificate in effect has the id that %s names, so the credential is left out", held.secret.Ref).WithHint("%s", annotations.CAAdvice))
				continue
			}
			byType[held.kind] = append(byType[held.kind], held)
		}
	}
	addDeclaredCredentials(in, consumers, maps.Clone(declared), byType)
	for _, kind := range slices.Sorted(maps.Keys(byType)) {
		held := byType[kind]
		if kind == aclType {
			held = settleACLs(in, held)
		} else {
			held = claims.Settle(in, kongstate.NameKind(kind), held,
				func(h heldCredential) (string, *store.Entry) { return h.key, h.claimant() },
				func(loser, winner heldCredential) { loseCredential(in, loser, winner) })
		}
		for _, h := range held {
			h.addTo(&h.consumer.Credentials)
		}
	}
}

func findCredential(in *stage.Input, consumer *store.Entry, name string) (*credential, *findings.Finding) {
	secret := store.Secrets.GetLocal(in.Snapshot, consumer, name)
	if secret.Entry == nil {
		ref := store.Secrets.Ref(consumer.Namespace, name)
		return nil, in.Missing(ref, findings.Errorf(findings.InvalidCredential, "%s does not exist", ref))
	}
	in.Validate(secret.Entry)
	if unusable := in.Unusable(secret.Entry); unusable != nil {
		return nil, findings.Errorf(findings.InvalidCredential, "%s: %s", secret.Ref, unusable.Message)
	}
	return checkCredential(in, secret.Entry)
}

func checkCredential(in *stage.Input, secret *store.Entry) (*credential, *findings.Finding) {
	found := store.Derive(secret, readCredential)
	if found.problem != "" {
		return nil, findings.Errorf(findings.InvalidCredential, "%s %s", secret.Ref, found.problem).WithHint("%s", found.hint)
	}
	if found.kind == aclType && strings.HasPrefix(found.key, kongstate.OwnGroupPrefix) && !in.Trusted.IsTotal() {
		return nil, findings.Errorf(findings.InvalidCredential, "%s names an ACL group that starts with %q, and those are kongrant's own",
			secret.Ref, kongstate.OwnGroupPrefix).WithHint("rename the group; to be admitted elsewhere, ask that namespace for a grant")
	}
	if found.kind == mtlsType && in.Options.Target.Edition != kongspec.Enterprise {
		return nil, findings.Errorf(findings.EnterpriseOnly, "%s holds a %s credential, which needs Kong Enterprise", secret.Ref, found.kind)
	}
	if _, available := in.Options.Target.Plugin(found.kind); !available {
		return nil, findings.Errorf(findings.InvalidCredential, "%s holds a credential for plugin %s, which the gateway does not have", secret.Ref, found.kind)
	}
	if refusal := untrusted.CheckVaults(in, secret, found.vaultReferences...); refusal != nil {
		refusal.Message = secret.String() + ": " + refusal.Message
		return nil, refusal.Naming(secret.Ref)
	}
	return found, nil
}

func loseCredential(in *stage.Input, loser, winner heldCredential) {
	if loser.consumer == winner.consumer && loser.secret == winner.secret {
		return // Listed twice.
	}
	reportCredential(in, loser, findings.Errorf(findings.Conflict, "the %s credential in %s is already in use",
		loser.kind, loser.secret.Ref).SoLeftOut("").WithHint("%s holds it", winner.consumer.Source.Ref))
}

// settleACLs drops a consumer's repeats. A group may have any number of members, but Kong's groups
// are gateway-wide: whoever can create a consumer can join any of them.
func settleACLs(in *stage.Input, held []heldCredential) []heldCredential {
	type membership struct {
		consumer *kongstate.Consumer
		group    string
	}
	seen, firstMembers, warned := map[membership]bool{}, map[string]heldCredential{}, map[string]bool{}
	warn := func(on, other heldCredential) {
		reportCredential(in, on, findings.Warningf(findings.SharedACLGroup,
			"the ACL group in %s also has members from another namespace", on.secret.Ref).
			WithHint("%s is such a member; ACL groups are gateway-wide", other.consumer.Source.Ref))
	}
	return slices.DeleteFunc(held, func(h heldCredential) bool {
		if first, known := firstMembers[h.key]; !known {
			firstMembers[h.key] = h
		} else if first.consumer.Source.Namespace != h.consumer.Source.Namespace && in.Trusted.IsTotal() {
			warn(h, first)
			// Either may be the one that a change adds.
			if !warned[h.key] && store.AgesUnknown(first.consumer.Source, h.consumer.Source) {
				warned[h.key] = true
				warn(first, h)
			}
		}
		repeat := seen[membership{h.consumer, h.key}]
		seen[membership{h.consumer, h.key}] = true
		return repeat
	})
}
