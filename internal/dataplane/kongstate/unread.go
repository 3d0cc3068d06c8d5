package kongstate

import (
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Missing returns the finding for an object that is not in the snapshot: absent, or the warning
// Unknown if the object could not be read and so may well exist.
func (b *Builder) Missing(object store.Ref, absent *findings.Finding) *findings.Finding {
	if !b.Unread(object) {
		return absent
	}
	return unknown(object).At(absent.Field)
}

// Unread reports whether an object, or with no name any of its kind and namespace, may exist unseen.
func (b *Builder) Unread(object store.Ref) bool {
	return b.Options.Unread != nil && b.Options.Unread(object)
}

func unknown(object store.Ref) *findings.Finding {
	return findings.Warningf(findings.Unknown, "you may not read %s, so its effect is unknown", object)
}

// unreadGrants returns the warning Unknown if a denial may be only for want of reading rights.
func (b *Builder) unreadGrants(target store.Ref, gatewayAPI bool) *findings.Finding {
	switch {
	case b.Unread(store.ReferenceGrants.Ref(target.Namespace, "")), !gatewayAPI && b.Unread(store.KongReferenceGrants.Ref(target.Namespace, "")):
		return findings.Warningf(findings.Unknown, "you may not list the grants in namespace %s, so it is unknown whether one allows the use of %s",
			target.Namespace, target)
	case target.Kind == store.KongPlugins.Kind.Kind && b.Unread(target):
		return unknown(target) // A grant may depend on the plugin's type.
	}
	return nil
}
