package invariants

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

func (w world) String() string {
	return strings.Join(lo.Map(w, func(o object, _ int) string { return o.manifest() }), "")
}

func (w world) entries(t *testing.T) []*store.Entry {
	t.Helper()
	set, err := manifest.Load([]string{manifest.Stdin}, strings.NewReader(w.String()), "default")
	if err != nil {
		t.Fatalf("%v in\n%s", err, w)
	}
	return set.Entries
}

// output is a translation as its users see it: the rendered bytes and the findings.
type output struct {
	Config   string
	Findings []findings.Finding
}

func translate(objects *store.Store) output { return translateWith(new(render.Renderer), objects) }

func translateWith(renderer *render.Renderer, objects *store.Store) output {
	result := translator.Translate(objects, translator.Options{})
	return output{string(renderer.Render(result.State).Bytes()), result.Findings}
}

func (w world) translate(t *testing.T) output {
	t.Helper()
	return translate(store.New(w.entries(t)...))
}

// entity is any Kong entity, read back from the rendered configuration.
type entity struct {
	Name    string         `json:"name"`
	Tags    []string       `json:"tags"`
	Routes  []entity       `json:"routes"`
	ACLs    []entity       `json:"acls"`
	Service string         `json:"service"`
	Route   string         `json:"route"`
	Rest    jsontext.Value `json:",embed"`
}

type config struct {
	Services  []entity `json:"services"`
	Routes    []entity `json:"routes"`
	Upstreams []entity `json:"upstreams"`
	Consumers []entity `json:"consumers"`
	Plugins   []entity `json:"plugins"`
}

func (o output) config() (c config) {
	lo.Must0(json.Unmarshal([]byte(o.Config), &c))
	return c
}

func (e entity) tag(key string) string {
	for _, tag := range e.Tags {
		if value, found := strings.CutPrefix(tag, "k8s-"+key+":"); found {
			return value
		}
	}
	return ""
}

func confines(e entity) bool { return strings.Contains(string(e.Rest), `"`+kongstate.OwnGroupPrefix) }

// entitiesBut lists each entity as text, except those whose text holds the marker. It also leaves out what
// confines consumers: test/boundary shows that this changes no request of those who got in rightly.
func (o output) entitiesBut(marker string) []string {
	c := o.config()
	var lines []string
	for _, e := range slices.Concat(c.Services, c.Routes, c.Upstreams, c.Consumers, c.Plugins) {
		e.ACLs = slices.DeleteFunc(e.ACLs, confines)
		// A blocked route refuses sooner once some caller has a plugin that could answer. Its request-termination shows that it is blocked.
		refusesSooner := e.Name == "pre-function" && strings.Contains(string(e.Rest), "kong.response.exit(500")
		if line := quoted(e); !strings.Contains(line, marker) && !confines(e) && !refusesSooner {
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return lines
}
