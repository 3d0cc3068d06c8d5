package audit

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Rule silences the findings of one reason, on all objects or on those that match a pattern.
type Rule struct {
	Text           string
	reason, object string
}

var ruleForm = regexp.MustCompile(`^([a-z]+)(?::([a-z*]+(?:/[a-z0-9.*-]+){1,2}))?$`)

// ParseRule reads REASON, REASON:KIND/NAMESPACE/NAME or REASON:KIND/NAME. A "*" stands for any text within a part.
func ParseRule(text string) (Rule, error) {
	parts := ruleForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return Rule{}, fmt.Errorf("%q must be REASON or REASON:KIND/NAMESPACE/NAME, as in UnusedGrant:ReferenceGrant/shop/*", text)
	}
	return Rule{text, parts[1], parts[2]}, nil
}

// Matches reports whether the rule silences a finding.
func (r Rule) Matches(f findings.Finding) bool {
	if !strings.EqualFold(r.reason, string(f.Reason)) {
		return false
	}
	matched, _ := path.Match(r.object, path.Join(strings.ToLower(f.Kind), f.Namespace, f.Name)) // ruleForm admits no bad pattern.
	return matched || r.object == ""
}

// Silence takes out of the list what a rule matches, and the warnings and infos that their object's
// annotation names. An object cannot silence its errors.
func Silence(list []findings.Finding, objects *store.Store, rules []Rule) (kept, silenced []findings.Finding) {
	ignored := map[store.Ref][]string{}
	for entry := range objects.Entries() {
		for _, reason := range annotations.IgnoredReasons(entry.Annotations()) {
			ignored[entry.WithoutGroup()] = append(ignored[entry.WithoutGroup()], strings.ToLower(reason))
		}
	}
	silenced, kept = lo.FilterReject(list, func(f findings.Finding, _ int) bool {
		return f.Severity != findings.Error && slices.Contains(ignored[f.Object()], strings.ToLower(string(f.Reason))) ||
			slices.ContainsFunc(rules, func(rule Rule) bool { return rule.Matches(f) })
	})
	return kept, silenced
}
