package kongstate

import (
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// pluginList is the plugins that an object names.
type pluginList struct {
	refs []annotations.PluginRef
	// question is equal for lists that must resolve alike: a grant sees only the referrer's kind and namespace.
	question string
}

func readPluginList(object *store.Entry) pluginList {
	refs := annotations.Plugins(object.Annotations(), object.Object.GetLabels())
	if len(refs) == 0 {
		return pluginList{}
	}
	parts := append(make([]string, 0, 3+len(refs)), object.Group, object.Kind, object.Namespace)
	for _, ref := range refs {
		parts = append(parts, lo.Ternary(ref.Malformed == nil, ref.String(), ""))
	}
	return pluginList{refs, strings.Join(parts, "\x00")}
}

// pluginLists holds the lists that are resolved.
type pluginLists struct {
	byReferrer map[*store.Entry][]*Reference
	// answers holds the rows for each question to which the answer had no problem.
	answers map[string][]Reference
}

// pluginList resolves an object's list of plugins, once. Problems are reported with the severity given.
func (b *Builder) pluginList(referrer *store.Entry, severity findings.Severity) []*Reference {
	list := store.Derive(referrer, describe).plugins
	if len(list.refs) == 0 {
		return nil
	}
	if rows, resolved := b.lists.byReferrer[referrer]; resolved {
		return rows
	}
	first := len(b.references)
	if answer, known := b.lists.answers[list.question]; known {
		for _, row := range answer {
			row.From = referrer
			b.references = append(b.references, &row)
		}
	} else {
		for i, ref := range list.refs {
			b.resolvePlugin(referrer, ref, annotations.PluginsField, severity).Rank = i
		}
		if rows := b.references[first:]; firstProblem(rows) == nil {
			b.lists.answers[list.question] = lo.FromSlicePtr(rows)
		}
	}
	rows := b.references[first:len(b.references):len(b.references)]
	b.lists.byReferrer[referrer] = rows
	return rows
}
