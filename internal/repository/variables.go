package repository

import (
	"regexp"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// variable is how Flux and envsubst mark text that is filled in before an object is applied.
var variable = regexp.MustCompile(`\$\{([A-Za-z_]\w*)[^}]*\}`)

// badValue holds the reasons for which a value's own form can be the cause. A conflict or a breach of
// the policy stays an error, whatever variables its field has.
var badValue = []findings.Reason{
	findings.InvalidAnnotation, findings.InvalidGrant, findings.InvalidObject, findings.InvalidPlugin, findings.InvalidReference,
	findings.InvalidCACertificateRef, findings.InvalidUpstreamPolicy, findings.RefNotPermitted, findings.UnsupportedKind, findings.UnsupportedValue,
}

// variables traces errors to the variables that objects still have.
type variables struct {
	objects func() map[store.Ref]*store.Entry
	fields  map[*store.Entry]manifest.Fields
}

func newVariables(objects *store.Store) variables {
	byName := func() map[store.Ref]*store.Entry {
		return lo.KeyBy(slices.Collect(objects.Entries()), (*store.Entry).WithoutGroup)
	}
	return variables{sync.OnceValue(byName), map[*store.Entry]manifest.Fields{}}
}

// behind returns the variable that an error may be due to, or "".
func (v variables) behind(f *findings.Finding) string {
	if f.Severity != findings.Error {
		return ""
	}
	for _, text := range v.causesOf(f) {
		if found := variable.FindStringSubmatch(text); found != nil {
			return "${" + found[1] + "}" // Its default may be a password.
		}
	}
	return ""
}

// causesOf returns the texts that a finding rests on. Its namespace always counts, since grants and trust go by that.
func (v variables) causesOf(f *findings.Finding) []string {
	texts, related := []string{f.Namespace}, f.Related.List()
	for _, ref := range related {
		texts = append(texts, ref.Namespace, ref.Name)
	}
	// Of a list of references, only the one that is named counts. A plugin's field also names a Secret's key.
	if related != nil && f.Reason != findings.InvalidPlugin || !slices.Contains(badValue, f.Reason) {
		return texts
	}
	texts = append(texts, f.Name)
	if object := v.objects()[f.Object()]; object != nil && f.Field != "" && f.Kind != store.Secrets.Kind.Kind {
		texts = append(texts, lazy.Get(v.fields, object, func() manifest.Fields { return manifest.FieldsOf(object.Object) }).Texts(f.Field)...)
	}
	return texts
}
