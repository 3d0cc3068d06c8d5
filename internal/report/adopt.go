package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/analysis/adopt"
)

// Adoption is the answer of the adopt command.
type Adoption struct {
	*adopt.Plan
	ConfigMap types.NamespacedName
	// Unknown says what the user may not read in the cluster.
	Unknown []string
}

// YAML writes the policy's ConfigMap and the grants.
func (a Adoption) YAML(w io.Writer, style Style, limit Limit) error {
	p := newPage(w, style, limit)
	p.line(0, "# With all of this applied and --policy", a.ConfigMap.String()+", requests get what they get with every namespace trusted.")
	p.line(0, "# Delete what you do not mean to allow. A trusted namespace can run code in Kong, use any host and pass any authentication.")
	if len(a.Trusted) > 0 {
		p.line(0, "# Trust also lifts the policy's require and budgets. An entry that is there only for its consumers' credentials")
		p.line(0, "# can be deleted if the teams do not call each other.")
	}
	if len(a.Unknown) > 0 {
		p.line(0, "# There may be more:", Printable(Gaps(a.Unknown)))
	}
	p.line(0, fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %q, namespace: %q}\ndata:\n  policy.yaml: |",
		a.ConfigMap.Name, a.ConfigMap.Namespace))
	for line := range strings.Lines(Policy(a.Plan, limit)) {
		p.line(0, "    "+strings.TrimSuffix(line, "\n"))
	}
	if err := p.Flush(); err != nil || len(a.Grants) == 0 {
		return err
	}
	return Grants{Grants: a.Grants}.YAML(w, style, limit)
}

// Policy returns a plan's policy.yaml, with each entry under a comment on what it allows.
func Policy(plan *adopt.Plan, limit Limit) string {
	var lines []string
	comment := func(indent string, texts []string) {
		shown, more := cut(texts, limit)
		for _, text := range shown {
			lines = append(lines, indent+"# "+Printable(text))
		}
		if more > 0 {
			lines = append(lines, fmt.Sprintf("%s# … and %d more", indent, more))
		}
	}
	if len(plan.Trusted) > 0 {
		lines = append(lines, "trusted:")
	}
	for _, namespace := range slices.Sorted(maps.Keys(plan.Trusted)) {
		comment("  ", plan.Trusted[namespace])
		lines = append(lines, fmt.Sprintf("  - %q", namespace))
	}
	if len(plan.Vaults) > 0 {
		lines = append(lines, "namespaces:")
	}
	for _, namespace := range slices.Sorted(maps.Keys(plan.Vaults)) {
		lines = append(lines, fmt.Sprintf("  %q:", namespace), "    vaults:")
		for _, vault := range slices.Sorted(maps.Keys(plan.Vaults[namespace])) {
			var users []string
			for _, user := range plan.Vaults[namespace][vault] {
				users = append(users, fmt.Sprintf("%s %s reads it", user.Kind, user.Name))
			}
			comment("      ", users)
			lines = append(lines, "      - "+vault)
		}
	}
	if lines == nil {
		return "{}\n"
	}
	return strings.Join(lines, "\n") + "\n"
}
