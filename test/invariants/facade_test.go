package invariants

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/store"
)

// throughFacades puts a facade with no settings of its own between each Ingress and its Service.
func (w world) throughFacades() (changed world) {
	for _, o := range w {
		switch o.kind {
		case "Service":
			changed = append(changed, object{
				kind: "KongServiceFacade", namespace: o.namespace, name: o.name, created: o.created, body: "spec: {backendRef: {name: " + quoted(o.name) + ", port: 80}}",
			})
		case "Ingress":
			o.body = strings.Replace(o.body, fmt.Sprintf("service: {name: %s, port: {number: 80}}", quoted(o.backend)),
				fmt.Sprintf("resource: {apiGroup: %s, kind: KongServiceFacade, name: %s}", store.KongServiceFacades.Group, quoted(o.backend)), 1)
		}
		changed = append(changed, o)
	}
	return changed
}

func TestAPlainFacadeChangesNoVerdict(t *testing.T) {
	var facades int
	verdicts := func(t *testing.T, w world) (lines []string) {
		c := w.translate(t).config()
		for _, service := range c.Services {
			if service.tag("kind") == "KongServiceFacade" {
				facades++
			}
			for _, route := range service.Routes {
				lines = append(lines, fmt.Sprint("served ", route.tag("namespace"), "/", route.tag("name"), " by ", service.tag("name")))
			}
		}
		for _, route := range c.Routes {
			lines = append(lines, fmt.Sprint("blocked ", route.tag("namespace"), "/", route.tag("name")))
		}
		for _, plugin := range c.Plugins {
			lines = append(lines, fmt.Sprint(plugin.Name, " of ", plugin.tag("namespace"), "/", plugin.tag("name")))
		}
		slices.Sort(lines)
		return slices.Compact(lines)
	}
	eachSeed(t, usualSeeds/3, func(t *testing.T, g generator) {
		w := g.world()
		assert.Equal(t, verdicts(t, w), verdicts(t, w.throughFacades()))
	})
	assert.Positive(t, facades)
}
