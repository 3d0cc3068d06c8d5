package audit

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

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

func (r Rule) matches(f *findings.Finding) bool {
	if !strings.EqualFold(r.reason, string(f.Reason)) {
		return false
	}
	matched, _ := path.Match(r.object, path.Join(strings.ToLower(f.Kind), f.Namespace, f.Name)) // ruleForm admits no bad pattern.
	return matched || r.object == ""
}

// Silence takes out of the list what a rule matches, and the warnings and infos that their object's
// annotation names. An object cannot silence its errors. idle holds the rules that matched nothing.
func Silence(list []findings.Finding, objects *store.Store, rules []Rule) (kept []findings.Finding, idle []Rule) {
	type objectReason struct{ kind, namespace, name, reason string }
	annotated := map[objectReason]bool{}
	for entry := range objects.Entries() {
		for _, reason := range annotations.IgnoredReasons(entry.Annotations()) {
			annotated[objectReason{entry.Kind, entry.Namespace, entry.Name, strings.ToLower(reason)}] = true
		}
	}
	used := map[Rule]bool{}
	for _, f := range list {
		silenced := f.Severity != findings.Error && annotated[objectReason{f.Kind, f.Namespace, f.Name, strings.ToLower(string(f.Reason))}]
		for _, rule := range rules {
			if rule.matches(&f) {
				silenced, used[rule] = true, true
			}
		}
		if !silenced {
			kept = append(kept, f)
		}
	}
	return kept, slices.DeleteFunc(slices.Clone(rules), func(rule Rule) bool { return used[rule] })
}
