package kongstate

import (
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/common"
	"github.com/kongrant/kongrant/pkg/findings"
)

// description is what every kind of object contributes to its entities.
type description struct {
	tags       []*string
	tagProblem *findings.Finding
	warnings   []*findings.Finding
	class      *string
	plugins    pluginList
}

func describe(object *store.Entry) description {
	own, problem := ownTags(object)
	return description{
		tags: tagsFor(object, own), tagProblem: problem,
		warnings: annotations.Unsupported(object.Kind, object.Annotations()),
		class:    classNamedBy(object), plugins: readPluginList(object),
	}
}

// Prepare is this package's part of translator.Preparer.
func Prepare(object *store.Entry) {
	switch object.Type {
	case store.Ingresses.Kind, store.HTTPRoutes.Kind, store.Services.Kind:
		store.Derive(object, describe)
	case store.KongConsumers.Kind:
		store.Derive(object, readConsumer)
	case store.KongPlugins.Kind:
		store.Derive(object, readPlugin)
	case store.Secrets.Kind:
		if annotations.CredentialType(object.Object.GetLabels()) != "" {
			store.Derive(object, readCredential)
		}
	}
}

// ownTags returns the user's tags, from the annotation and from the object's field for them.
func ownTags(object *store.Entry) ([]string, *findings.Finding) {
	own, problem := annotations.Tags(object.Annotations())
	tagged, hasField := object.Object.(common.Tagged)
	if !hasField || len(tagged.OwnTags()) == 0 {
		return own, problem
	}
	good, bad := lo.FilterReject(tagged.OwnTags(), func(tag string, _ int) bool { return annotations.IsUserTag(tag) })
	if len(bad) > 0 {
		problem = findings.Errorf(findings.InvalidObject, `tag %q is left out: ",", "/", control characters and k8s-…: are not allowed`, bad[0]).
			At(lo.Ternary(isPlugin(object), "tags", "spec.tags"))
	}
	return lo.Uniq(append(own, good...)), problem
}

// Tags returns the tags of the entities made from an object. The slice is shared: clone to append.
func Tags(object *store.Entry) []*string { return store.Derive(object, describe).tags }

type kindTags struct{ kind, group, version string }

var tagsByKind = sync.OnceValue(func() map[*store.Kind]*kindTags {
	return lo.SliceToMap(store.Kinds(), func(k *store.Kind) (*store.Kind, *kindTags) {
		return k, &kindTags{"k8s-kind:" + k.Kind, "k8s-group:" + k.Group, "k8s-version:" + k.Version}
	})
})

func tagsFor(object *store.Entry, own []string) []*string {
	shared := tagsByKind()[object.Type]
	if shared == nil {
		return nil // An unsupported object becomes no entity.
	}
	tags := append(make([]*string, 0, 6+len(own)), tag("k8s-name:", object.Name))
	if object.Namespace != "" {
		tags = append(tags, tag("k8s-namespace:", object.Namespace))
	}
	tags = append(tags, &shared.kind)
	if uid := object.Object.GetUID(); uid != "" {
		tags = append(tags, tag("k8s-uid:", string(uid)))
	}
	if object.Group != "" {
		tags = append(tags, &shared.group)
	}
	tags = append(append(tags, &shared.version), lo.ToSlicePtr(own)...)
	return tags[:len(tags):len(tags)]
}

// tag tolerates names that the API server would have refused, which files can hold.
func tag(prefix, value string) *string {
	if !kongspec.IsTag(value) {
		value = strings.Map(func(c rune) rune { return lo.Ternary(kongspec.IsTag(string(c)), c, '_') }, value)
	}
	return new(prefix + value)
}

// Adopt takes an object into the translation. It reports the annotations that have no effect, and
// returns the reported reason why the object cannot be used as it stands, if there is one.
func (b *Builder) Adopt(object *store.Entry) *findings.Finding {
	described := store.Derive(object, describe)
	if object.Defect == nil {
		// Beside a misspelt field these would only distract.
		b.ReportAll(object, described.warnings)
	}
	b.Report(object, described.tagProblem) // The tag is left out, which changes nothing for a request.
	return b.Unusable(object)
}

// Unusable reports and returns the finding for an object that is defective or that Kong rejected.
func (b *Builder) Unusable(object *store.Entry) *findings.Finding {
	if object.Defect != nil {
		return b.Report(object, findings.Errorf(defectReason(object), "%s", object.Defect.Message).At(object.Defect.Field))
	}
	if rejection, rejected := b.Options.Rejected[object.Ref]; rejected {
		return b.Report(object, findings.Errorf(lo.Ternary(isPlugin(object), findings.InvalidPlugin, findings.RejectedByKong),
			"Kong rejected it: %s", rejection.Message))
	}
	return nil
}

func defectReason(object *store.Entry) findings.Reason {
	switch {
	case object.IsUnsupported():
		return findings.UnsupportedKind
	case isPlugin(object):
		return findings.InvalidPlugin
	case object.Type == store.ReferenceGrants.Kind || object.Type == store.KongReferenceGrants.Kind:
		return findings.InvalidGrant
	}
	return findings.InvalidObject
}

func isPlugin(object *store.Entry) bool {
	return object.Type == store.KongPlugins.Kind || object.Type == store.KongClusterPlugins.Kind
}

// reportDefects covers the objects that nothing else would mention: grants, and those that are
// defective or unsupported and not another class's.
func (b *Builder) reportDefects() {
	for object := range b.Snapshot.Defective() {
		needsClass := object.Type == store.Ingresses.Kind || annotations.IngressClass(object.Annotations()) != ""
		if class := b.Class.of(object); !needsClass || class == "" || class == b.Class.Name {
			b.Unusable(object)
		}
	}
	for _, grant := range b.Snapshot.Grants() {
		if b.ReportAll(grant.Entry, grant.Problems) == nil && len(grant.Entry.Annotations()) > 0 {
			b.Adopt(grant.Entry)
		}
	}
}
