package adminapi

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kongrant/kongrant/internal/dataplane/render"
)

// RefusalError says that Kong has refused a configuration, or entities of one.
type RefusalError struct {
	// Status is the HTTP status. Faults is empty if Kong named no entity.
	Status int
	Faults []Fault
}

func (e *RefusalError) Error() string {
	return fmt.Sprintf("Kong refused the configuration with %d %s", e.Status, http.StatusText(e.Status))
}

// Fault is one complaint of Kong's about one entity. Field and Message may hold secrets.
type Fault struct {
	// EntityType is singular. Name is a plugin's type.
	EntityType, Name string
	Tags             []string
	Field, Message   string
}

// fieldFaults lists the messages in the nested "fields" of an error, by their paths.
func fieldFaults(fields jsontext.Value) (list []Fault) {
	var tree any
	if json.Unmarshal(fields, &tree, render.Lenient) != nil {
		return nil
	}
	var walk func(path string, node any)
	walk = func(path string, node any) {
		switch node := node.(type) {
		case string:
			list = append(list, Fault{Field: strings.TrimPrefix(path, "."), Message: node})
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(node)) {
				walk(path+"."+name, node[name])
			}
		case []any:
			for i, child := range node {
				walk(path+"."+strconv.Itoa(i+1), child)
			}
		}
	}
	walk("", tree)
	return list
}

// IsSecret reports whether the entities of a type may be made from a Secret throughout, their names included.
func IsSecret(entityType string) bool {
	return !slices.Contains([]string{"service", "route", "upstream", "target", "sni", "consumer", "consumer_group", "plugin"}, entityType)
}
