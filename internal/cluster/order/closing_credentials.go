package order

import (
	"maps"
	"reflect"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
)

// credentialType is empty for nil, and for what is no credential.
func credentialType(entry *store.Entry) string {
	switch {
	case entry == nil:
		return ""
	case entry.Type == store.Secrets.Kind:
		return annotations.CredentialType(entry.Object.GetLabels())
	}
	if object, is := entry.Object.(v1alpha1.CredentialObject); is {
		return object.Credential().Type
	}
	return ""
}

func sameCredential(old, next *store.Entry) bool {
	if credentialType(old) != credentialType(next) {
		return false
	}
	if object, is := old.Object.(v1alpha1.CredentialObject); is {
		return reflect.DeepEqual(object.Credential(), next.Object.(v1alpha1.CredentialObject).Credential())
	}
	return maps.EqualFunc(store.Secrets.Item(old).Value.Data, store.Secrets.Item(next).Value.Data, slices.Equal)
}

// mayBeDenied reports whether a credential is a membership that some acl plugin may hold against its consumer.
func (s *Sequencer) mayBeDenied(credential *store.Entry) bool {
	return s.denyLists > 0 && credentialType(credential) == "acl"
}

func (s *Sequencer) withoutRemovedCredentials(old, next *store.Entry) *store.Entry {
	if next == nil {
		return nil
	}
	consumer, remaining := store.KongConsumers.Item(old).Value.DeepCopy(), setOf(store.KongConsumers.Item(next).Value.Credentials)
	consumer.Credentials = slices.DeleteFunc(consumer.Credentials, func(name string) bool {
		// A Secret that is not in effect may be a membership that a held change was made to rely on.
		secret := s.admittedSecret(old.Namespace, name)
		return !remaining[name] && !s.mayBeDenied(secret) && (secret != nil || s.denyLists == 0)
	})
	if len(consumer.Credentials) == 0 {
		consumer.Credentials = nil
	}
	return old.Type.Entry(consumer, old.Defect)
}

// losesMembership reports whether a held change takes a consumer out of an ACL group.
func (s *Sequencer) losesMembership(n *node) bool {
	if n.Kind != store.KongConsumers.Kind || n.admitted == nil || n.seen == nil {
		return s.mayBeDenied(n.admitted) && !sameCredential(n.admitted, n.seen)
	}
	credentials := func(entry *store.Entry) []string { return store.KongConsumers.Item(entry).Value.Credentials }
	return slices.ContainsFunc(lo.Without(credentials(n.admitted), credentials(n.seen)...), func(name string) bool {
		return s.mayBeDenied(s.admittedSecret(n.Namespace, name))
	})
}

func (s *Sequencer) admittedSecret(namespace, name string) *store.Entry {
	if secret := s.nodes[Selection{store.Secrets.Kind, namespace, name}]; secret != nil {
		return secret.admitted
	}
	return nil
}
