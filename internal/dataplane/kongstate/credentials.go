package kongstate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kong/go-kong/kong"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Credentials holds a consumer's credentials, under the names that a configuration gives them.
type Credentials struct {
	ACLs       []*kong.ACLGroup         `json:"acls,omitempty"`
	BasicAuths []*kong.BasicAuth        `json:"basicauth_credentials,omitempty"`
	HMACAuths  []*kong.HMACAuth         `json:"hmacauth_credentials,omitempty"`
	JWTs       []*kong.JWTAuth          `json:"jwt_secrets,omitempty"`
	KeyAuths   []*kong.KeyAuth          `json:"keyauth_credentials,omitempty"`
	MTLSAuths  []*kong.MTLSAuth         `json:"mtls_auth_credentials,omitempty"`
	OAuth2s    []*kong.Oauth2Credential `json:"oauth2_credentials,omitempty"`
}

// heldCredential is one entry of a consumer's list.
type heldCredential struct {
	*credential
	consumer *Consumer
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

// ConsumerRefField is where a credential object names its consumer.
const ConsumerRefField = "spec.consumerRef"

// reportCredential blames the object that asks for a credential.
func (b *Builder) reportCredential(h heldCredential, finding *findings.Finding) {
	if h.secret.Type.Operator {
		b.Report(h.secret, finding.At("spec"))
	} else {
		b.Report(h.consumer.Source, finding.At(h.field()))
	}
}

func (b *Builder) addDeclaredCredentials(consumers []*Consumer, byType map[string][]heldCredential) {
	if len(b.declared.credentials) == 0 {
		return
	}
	for _, consumer := range consumers {
		for _, object := range b.declared.credentials[consumer.Source] {
			found, problem := b.checkCredential(object)
			if problem != nil {
				b.Report(object, problem.At("spec"))
				continue
			}
			byType[found.kind] = append(byType[found.kind], heldCredential{credential: found, consumer: consumer})
		}
		delete(b.declared.credentials, consumer.Source)
	}
	for consumer, objects := range b.declared.credentials {
		for _, object := range objects {
			b.Report(object, NotInEffect(findings.InvalidReference, consumer.Ref).At(ConsumerRefField))
		}
	}
}

func (b *Builder) addCredentials(consumers []*Consumer) {
	byType := map[string][]heldCredential{}
	for _, consumer := range consumers {
		for i, name := range store.KongConsumers.Item(consumer.Source).Value.Credentials {
			held := heldCredential{consumer: consumer, index: i}
			var problem *findings.Finding
			if held.credential, problem = b.findCredential(consumer.Source, name); problem != nil {
				b.Report(consumer.Source, problem.At(held.field()))
				continue
			}
			byType[held.kind] = append(byType[held.kind], held)
		}
	}
	b.addDeclaredCredentials(consumers, byType)
	for _, kind := range slices.Sorted(maps.Keys(byType)) {
		held := byType[kind]
		if kind == aclType {
			held = b.settleACLs(held)
		} else {
			held = settle(b, NameKind(kind), held,
				func(h heldCredential) (string, *store.Entry) { return h.key, h.claimant() }, b.loseCredential)
		}
		for _, h := range held {
			h.addTo(&h.consumer.Credentials)
		}
	}
}

func (b *Builder) findCredential(consumer *store.Entry, name string) (*credential, *findings.Finding) {
	secret := store.Secrets.Beside(b.Snapshot, consumer, name)
	if secret.Entry == nil {
		ref := store.Secrets.Ref(consumer.Namespace, name)
		return nil, b.Missing(ref, findings.Errorf(findings.InvalidCredential, "%s does not exist", ref))
	}
	b.Adopt(secret.Entry)
	if unusable := b.Unusable(secret.Entry); unusable != nil {
		return nil, findings.Errorf(findings.InvalidCredential, "%s: %s", secret.Ref, unusable.Message)
	}
	return b.checkCredential(secret.Entry)
}

func (b *Builder) checkCredential(secret *store.Entry) (*credential, *findings.Finding) {
	found := store.Derive(secret, readCredential)
	if found.problem != "" {
		return nil, findings.Errorf(findings.InvalidCredential, "%s %s", secret.Ref, found.problem).WithHint("%s", found.hint)
	}
	if found.kind == mtlsType && b.Options.Target.Edition != kongspec.Enterprise {
		return nil, findings.Errorf(findings.EnterpriseOnly, "%s holds a %s credential, which needs Kong Enterprise", secret.Ref, found.kind)
	}
	if _, available := b.Options.Target.Plugin(found.kind); !available {
		return nil, findings.Errorf(findings.InvalidCredential, "%s holds a credential for plugin %s, which the gateway does not have", secret.Ref, found.kind)
	}
	return found, nil
}

func (b *Builder) loseCredential(loser, winner heldCredential) {
	if loser.consumer == winner.consumer && loser.secret == winner.secret {
		return // Listed twice.
	}
	b.reportCredential(loser, findings.Errorf(findings.Conflict, "the %s credential in %s is already in use, so it is left out",
		loser.kind, loser.secret.Ref).WithHint("%s holds it", winner.consumer.Source.Ref))
}

// settleACLs drops a consumer's repeats. A group may have any number of members, but Kong's groups
// are gateway-wide: whoever can create a consumer can join any of them.
func (b *Builder) settleACLs(held []heldCredential) []heldCredential {
	type membership struct {
		consumer *Consumer
		group    string
	}
	seen, founders := map[membership]bool{}, map[string]*store.Entry{}
	return slices.DeleteFunc(held, func(h heldCredential) bool {
		if founder := founders[h.key]; founder == nil {
			founders[h.key] = h.consumer.Source
		} else if founder.Namespace != h.consumer.Source.Namespace {
			b.reportCredential(h, findings.Warningf(findings.SharedACLGroup,
				"the ACL group in %s also has members from another namespace", h.secret.Ref).
				WithHint("%s is one; ACL groups are gateway-wide", founder.Ref))
		}
		repeat := seen[membership{h.consumer, h.key}]
		seen[membership{h.consumer, h.key}] = true
		return repeat
	})
}
