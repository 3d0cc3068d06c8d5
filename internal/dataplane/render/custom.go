package render

import (
	"iter"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

type customEntity = map[string]jsontext.Value

func newCustomEntity(e *kongstate.CustomEntity) customEntity {
	fields, handles := maps.Clone(e.Fields), e.Parent.Handles()
	for field, handle := range map[string]string{"service": handles.Service, "route": handles.Route, "consumer": handles.Consumer} {
		if handle != "" {
			fields[field] = lo.Must(json.Marshal(handle, Lenient))
		}
	}
	return fields
}

// customSections has a section for each type. A stage may lack an entity's parent, and then lacks the entity too.
func customSections(state *kongstate.KongState) (sections []iter.Seq[*batch]) {
	if len(state.CustomEntities) == 0 {
		return nil
	}
	services := lo.KeyBy(state.Services, func(s *kongstate.Service) string { return *s.Name })
	routes := lo.KeyBy(state.Routes, func(r *kongstate.Route) string { return *r.Name })
	byType := map[string][]*kongstate.CustomEntity{}
	for _, e := range state.CustomEntities {
		if parent := e.Parent.Handles(); (parent.Service == "" || services[parent.Service] != nil) && (parent.Route == "" || routes[parent.Route] != nil) {
			byType[e.Type] = append(byType[e.Type], e)
		}
	}
	for _, entityType := range slices.Sorted(maps.Keys(byType)) {
		entities := &collection[*kongstate.CustomEntity, customEntity]{
			section: entityType, entity: newCustomEntity, hash: func(e *kongstate.CustomEntity) uint64 { return hash(e.Source.Ref) ^ hash(e.Parent.Handles()) },
		}
		sections = append(sections, entities.batches(byType[entityType]))
	}
	return sections
}
