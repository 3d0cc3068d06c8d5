package report

import (
	"io"

	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/internal/analysis/suggest"
	"github.com/kongrant/kongrant/internal/phrase"
)

// Grants is the answer of the grant command.
type Grants struct {
	Grants []*suggest.Grant `json:"grants"`
	// Unknown says what the user may not read in the cluster.
	Unknown []string `json:"unknown,omitempty"`
}

// YAML writes each grant under a comment on what it would change. The limit applies to comments only.
func (g Grants) YAML(w io.Writer, style Style, limit Limit) error {
	p := newPage(w, style, limit)
	if len(g.Unknown) > 0 {
		p.line(0, "# There may be more:", Printable(Gaps(g.Unknown)))
	}
	switch {
	case len(g.Grants) == 0 && len(g.Unknown) > 0:
		p.line(0, "# No reference is known to be denied.")
	case len(g.Grants) == 0:
		p.line(0, "# No reference is denied.")
	case len(g.Grants) > 1:
		p.line(0, "#", phrase.Count(len(g.Grants), "grant")+". Their comments hold if all of them are applied.")
	}
	for _, grant := range g.Grants {
		manifest, err := yaml.Marshal(grant.Manifest)
		if err != nil {
			return err
		}
		p.line(0, "---")
		p.grantComment(grant)
		p.line(0, string(manifest[:len(manifest)-1]))
	}
	return p.Flush()
}

func (p page) grantComment(grant *suggest.Grant) {
	if len(grant.Permits) > 0 {
		p.line(0, "# For", p.objects(grant.Permits)+".")
	}
	changes, more := cut(grant.Changes, p.limit)
	for _, c := range changes {
		kind := string(c.Kind)
		if c.ProtectionLost {
			kind = p.Paint(Red, "PROTECTION LOST") + ": " + kind
		}
		p.change(c, "# "+kind, "#  ")
	}
	if more > 0 {
		p.line(0, "# … and", phrase.Count(more, "more change")+":", p.tally(grant.Changes[len(changes):]))
	}
	if len(changes) == 0 {
		p.line(0, "# It changes no route or plugin just now.")
	}
	notes, more := cut(grant.Notes, p.limit)
	for _, note := range notes {
		p.line(0, "#", Printable(note)+".")
	}
	if more > 0 {
		p.line(0, "# … and", phrase.Count(more, "more note"))
	}
}
