// Package adopt works out the policy and the grants under which the namespace boundary changes no traffic.
package adopt

import (
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/suggest"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/dataplane/untrusted"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/grants"
)

// Plan is a policy and the grants that go with it.
type Plan struct {
	// Trusted holds, for each namespace to trust, what nothing less would allow.
	Trusted map[string][]string
	// Vaults holds, by namespace and vault, the objects that refer to the vault.
	Vaults map[string]map[string][]store.Ref
	Grants []*suggest.Grant
}

// Translate translates the input under a plan's policy, with more objects.
type Translate func(plan *Plan, added []*store.Entry) (*translator.Result, error)

// Make returns the least plan that gives requests what they get with every namespace trusted.
func Make(objects *store.Snapshot, flavor kongspec.RouterFlavor, translate Translate) (*Plan, error) {
	today, err := translate(&Plan{Trusted: map[string][]string{stage.AllNamespaces: nil}}, nil)
	if err != nil {
		return nil, err
	}
	plan, base := &Plan{Trusted: map[string][]string{}, Vaults: vaultsInUse(today.State)}, newBaseline(today)
	var latest *translator.Result
	retranslate := func(added []*store.Entry) (*translator.Result, error) {
		result, err := translate(plan, added)
		if err == nil {
			latest = base.withoutOldDenials(result)
		}
		return latest, err
	}
	// Trust makes grants needless, so each namespace that turns out to need it starts the work anew.
	for {
		bounded, err := retranslate(nil)
		if err != nil {
			return nil, err
		}
		if plan.trust(base.refusals(bounded, findings.NotTrusted)) {
			continue
		}
		tooWide, err := plan.grant(objects, today, bounded, flavor, retranslate)
		if err != nil {
			return nil, err
		}
		if plan.trust(tooWide) {
			continue
		}
		left := base.refusals(latest, findings.NotTrusted, findings.VaultNotAllowed, findings.RefNotPermitted, findings.HostnameNotOwned,
			findings.OverrideNotPermitted, findings.TooManyInstances)
		if !plan.trust(left) {
			maps.DeleteFunc(plan.Vaults, func(namespace string, _ map[string][]store.Ref) bool { return plan.Trusted[namespace] != nil })
			return plan, nil
		}
	}
}

// grant sets the plan's grants, or returns by namespace why only trust will do. A route that a grant
// brings back may have callers to admit too, so it repeats until a translation needs no more.
func (p *Plan) grant(objects *store.Snapshot, today, bounded *translator.Result, flavor kongspec.RouterFlavor, translate suggest.Translate,
) (tooWide map[string][]string, err error) {
	var admissions, more []grants.Reference
	for latest, round := bounded, 0; ; round++ {
		more, tooWide = admissionsToKeep(today.State, latest.State)
		if more = lo.Without(more, admissions...); len(tooWide) > 0 || round > 0 && len(more) == 0 {
			return tooWide, nil
		}
		admissions = append(admissions, more...)
		p.Grants, err = suggest.Grants(objects, bounded, admissions, flavor, func(added []*store.Entry) (*translator.Result, error) {
			latest, err = translate(added)
			return latest, err
		})
		if err != nil {
			return nil, err
		}
	}
}

// trust takes reasons by namespace, and reports whether any namespace is new.
func (p *Plan) trust(reasons map[string][]string) (grown bool) {
	for namespace, list := range reasons {
		if p.Trusted[namespace] == nil {
			p.Trusted[namespace], grown = list, true
		}
	}
	return grown
}

// baseline is what is wrong, or has no effect, even with every namespace trusted. A plan leaves that as it is.
type baseline struct {
	findings map[findings.Finding]bool
	denied   map[[2]store.Ref]bool
	running  map[store.Ref]bool
}

func newBaseline(today *translator.Result) baseline {
	b := baseline{map[findings.Finding]bool{}, map[[2]store.Ref]bool{}, map[store.Ref]bool{}}
	for _, finding := range today.Findings {
		b.findings[essenceOf(finding)] = true
		if finding.Severity == findings.Error && finding.Reason == findings.UnsupportedValue {
			b.findings[placeOf(finding)] = true
		}
	}
	for _, row := range today.References {
		b.denied[[2]store.Ref{row.From.Ref, row.To}] = row.Denied()
	}
	for _, instance := range slices.Concat(today.State.Plugins, today.Withheld) {
		b.running[instance.Plugin.Source.Ref] = true
	}
	return b
}

// placeOf keeps only the field that a finding is about.
func placeOf(f findings.Finding) findings.Finding {
	return findings.Finding{Kind: f.Kind, Namespace: f.Namespace, Name: f.Name, Field: f.Field}
}

// essenceOf drops the hint, which new grants can change.
func essenceOf(f findings.Finding) findings.Finding {
	f.Hint, f.HintRelated, f.Misspelt = "", findings.Refs{}, false
	return f
}

func (b baseline) withoutOldDenials(result *translator.Result) *translator.Result {
	result.References = slices.DeleteFunc(result.References, func(row *kongstate.Reference) bool {
		return row.Denied() && b.denied[[2]store.Ref{row.From.Ref, row.To}]
	})
	return result
}

// refusals describes, by namespace, the findings of some reasons that only the boundary gives.
func (b baseline) refusals(result *translator.Result, reasons ...findings.Reason) map[string][]string {
	refused := map[string][]string{}
	for _, f := range result.Findings {
		isIdle := f.Kind == store.KongPlugins.Kind.Kind && !b.running[store.KongPlugins.Ref(f.Namespace, f.Name)]
		// A match that Kong cannot have is left out with trust too.
		isIdle = isIdle || f.Reason == findings.HostnameNotOwned && b.findings[placeOf(f)]
		if f.Namespace != "" && slices.Contains(reasons, f.Reason) && !b.findings[essenceOf(f)] && !isIdle {
			refused[f.Namespace] = append(refused[f.Namespace], f.Kind+" "+f.Name+", without trust: "+f.Message)
		}
	}
	return refused
}

// vaultsInUse leaves out the references that come from Secrets, since a plan shows each vault's name. Those end in trust.
func vaultsInUse(state *kongstate.KongState) map[string]map[string][]store.Ref {
	vaults, seen := map[string]map[string][]store.Ref{}, map[*kongstate.Plugin]bool{}
	add := func(object *store.Entry, reference string) {
		vault, isPlain := untrusted.VaultOf(reference)
		if !isPlain || object.Namespace == "" {
			return
		}
		if users := lazy.Map(vaults, object.Namespace); !slices.Contains(users[vault], object.Ref) {
			users[vault] = append(users[vault], object.Ref)
		}
	}
	for _, instance := range state.Plugins {
		if plugin := instance.Plugin; !seen[plugin] && plugin.Source.Type == store.KongPlugins.Kind {
			seen[plugin] = true
			for _, reference := range kongspec.ReachOf(plugin.Type, store.KongPlugins.Item(plugin.Source).Value.Config.Raw).VaultReferences {
				add(plugin.Source, reference)
			}
		}
	}
	for _, certificate := range state.Certificates {
		if certificate.Source != nil && certificate.Source.Type == store.KongCertificates.Kind {
			spec := store.KongCertificates.Item(certificate.Source).Value.Spec
			for _, value := range []string{spec.Cert, spec.Key, spec.CertAlt, spec.KeyAlt} {
				add(certificate.Source, value)
			}
		}
	}
	return vaults
}
