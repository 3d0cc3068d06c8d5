package plugins

import (
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// pluginList resolves an object's list of plugins, once. Problems are reported with the severity given.
func (r *resolver) pluginList(referrer *store.Entry, severity findings.Severity) []*kongstate.Reference {
	list := kongstate.MetadataOf(referrer).Plugins
	if len(list.Refs) == 0 {
		return nil
	}
	if rows, resolved := r.lists[referrer]; resolved {
		return rows
	}
	first := len(r.in.References)
	if answer, known := r.answers[list.Key]; known {
		for _, row := range answer {
			row.From = referrer
			r.in.References = append(r.in.References, &row)
		}
	} else {
		for i, ref := range list.Refs {
			r.catalog.resolvePlugin(referrer, ref, annotations.PluginsField, severity).Rank = i
		}
		if rows := r.in.References[first:]; firstProblem(rows) == nil {
			r.answers[list.Key] = lo.FromSlicePtr(rows)
		}
	}
	rows := r.in.References[first:len(r.in.References):len(r.in.References)]
	r.lists[referrer] = rows
	return rows
}
