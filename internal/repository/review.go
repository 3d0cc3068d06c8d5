package repository

import (
	"path/filepath"
	"regexp"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// variable is how Flux and envsubst mark text that is filled in before an object is applied.
var variable = regexp.MustCompile(`\$\{\w+[^}]*\}`)

// Review adjusts a translation's findings for what files can and cannot show. It fails if the
// translation used an object that has two definitions.
func (e *Environment) Review(result *translator.Result, objects *store.Store, absences *Absences) error {
	r := e.repository
	if r == nil {
		return nil
	}
	unused := lo.FilterSliceToMap(e.own.Entries, func(entry *store.Entry) (store.Ref, bool, bool) {
		return entry.WithoutGroup(), true, r.isUnusedDefect(entry, result)
	})
	for i := range result.Findings {
		f := &result.Findings[i]
		absences.Reword(f, objects)
		if f.Reason == findings.InvalidObject && unused[f.Object()] {
			f.Severity, f.Hint = findings.Warning, "no route, plugin or consumer of this Kong uses this object"
		}
		if f.Reason == findings.EnterpriseOnly && f.Hint == "" && r.hasFolders {
			f.Hint = "if the gateway is Kong Enterprise, give --kong-edition=enterprise"
		}
		if f.Kind == store.ConfigMaps.Kind.Kind && f.Hint == "" && !absences.withCluster && objects.Get(store.ConfigMaps.Ref(f.Namespace, f.Name)) == nil {
			f.Hint = "--policy or --hostname-ownership names it, perhaps in the settings file: add its file with -f, or use --cluster"
		}
		if name := variable.FindString(f.Message); name != "" && f.Severity == findings.Error {
			f.Hint = "substitute " + name + ` first, as with "flux envsubst" or "envsubst", and pipe the result into "-f -"`
			if r.partial && r.hasFolders {
				f.Severity = findings.Warning
			}
		}
	}
	var obstacles []error
	for _, clash := range e.own.Clashes {
		switch clash = r.placed(clash); {
		case !isUsed(clash.First, result):
		case e.mayHaveVariants:
			finding := clashFinding(clash, findings.Warning)
			finding.Message = "it has another definition at " + clash.SecondAt.String() + ", which is not checked"
			result.Findings = append(result.Findings, *finding)
		default:
			obstacles = append(obstacles, clash)
		}
	}
	result.Findings = findings.Normalize(result.Findings)
	return joinObstacles(obstacles, r.hasFolders)
}

// isUsed reports whether a translation looked an object up.
func isUsed(entry *store.Entry, result *translator.Result) bool {
	return entry.Type != store.Namespaces.Kind && result.Reads.Concern(entry.Type.Entry(entry.Object, nil))
}

// Findings returns an error for each manifest or kustomization that is broken, and a warning for
// each file of Kong's that its kustomization forgets.
func (r *Repository) Findings() (list []findings.Finding) {
	for _, gap := range r.Gaps {
		if gap.Kind == Broken {
			list = append(list, findings.Finding{
				Severity: findings.Error, Reason: findings.InvalidFile, Message: gap.Message, File: gap.File, Line: max(gap.Line, 1),
			})
		}
	}
	for _, skipped := range r.Skipped {
		if skipped.namesKong {
			list = append(list, findings.Finding{
				Severity: findings.Warning, Reason: findings.PassedOver, File: skipped.Path, Line: 1,
				Message: "the kustomization beside this file does not list it, so it is not checked", Hint: "list it there, or name it with -f",
			})
		}
	}
	return list
}

// Unchecked returns an info for each chart or template that has routes or Kong's kinds. A note alone
// would leave "No findings" in the report.
func (r *Repository) Unchecked() (list []findings.Finding) {
	for _, gap := range r.Gaps {
		if gap.Kind == Broken || !slices.ContainsFunc(gap.outlines, routesOrConfigures) {
			continue
		}
		if gap.Kind == Chart {
			gap.File = filepath.Join(gap.File, chartFile)
		}
		list = append(list, findings.Finding{
			Severity: findings.Info, Reason: findings.PassedOver, File: gap.File, Line: max(gap.Line, 1),
			Message: "its routes and Kong objects are not checked", Hint: gap.Message,
		})
	}
	return list
}

// isUnusedDefect reports whether an object is defective, and only there because a folder happens to hold it.
func (r *Repository) isUnusedDefect(entry *store.Entry, result *translator.Result) bool {
	return r.hasFolders && entry.Defect != nil && !countsAlone(entry) && !isUsed(entry, result)
}
