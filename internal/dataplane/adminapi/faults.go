package adminapi

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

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
	// ID and Taken are known only of a database. Taken says that another entity there has the name, id or scope.
	ID    string
	Taken bool
}

// refusalReply is Kong's reply to a write of one entity. It holds secrets.
type refusalReply struct {
	Name    string         `json:"name"`
	Message string         `json:"message"`
	Fields  jsontext.Value `json:"fields"`
}

func readRefusal(response *http.Response) (r refusalReply) {
	// A reply that cannot be read still says, by its status, that the entity is refused.
	_ = json.UnmarshalRead(response.Body, &r, render.Lenient)
	r.Message = cmp.Or(r.Message, response.Status)
	return r
}

func (r refusalReply) faults(entityType, name string, tags []string) []Fault {
	list := fieldFaults(r.Fields)
	if r.Name != "schema violation" || len(list) == 0 {
		list = []Fault{{Message: r.Message}}
	}
	return lo.Map(list, func(f Fault, _ int) Fault {
		f.EntityType, f.Name, f.Tags = entityType, name, tags
		return f
	})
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
