package stage

import (
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Missing returns the finding for an object that is not in the snapshot: absent, or the warning
// Unknown if the object could not be read and so may well exist.
func (in *Input) Missing(object store.Ref, absent *findings.Finding) *findings.Finding {
	if !in.Unread(object) {
		return absent
	}
	return Unknown(object).At(absent.Field)
}

// Unread reports whether an object, or with no name any of its kind and namespace, may exist unseen.
func (in *Input) Unread(object store.Ref) bool {
	return in.Options.Unread != nil && in.Options.Unread(object)
}

// Unknown is the warning for an object that could not be read.
func Unknown(object store.Ref) *findings.Finding {
	return findings.Warningf(findings.Unknown, "you may not read %s, so its effect is unknown", object)
}

// unreadGrants returns the warning Unknown if a denial may be only for want of reading rights.
func (in *Input) unreadGrants(target store.Ref, gatewayAPI bool) *findings.Finding {
	switch {
	case in.Unread(store.ReferenceGrants.Ref(target.Namespace, "")), !gatewayAPI && in.Unread(store.KongReferenceGrants.Ref(target.Namespace, "")):
		return findings.Warningf(findings.Unknown, "you may not list the grants in namespace %s, so it is unknown whether one allows the use of %s",
			target.Namespace, target)
	case target.Kind == store.KongPlugins.Kind.Kind && in.Unread(target):
		return Unknown(target) // A grant may depend on the plugin's type.
	}
	return nil
}
