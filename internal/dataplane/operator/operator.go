// Package operator translates Kong Operator's kinds. Every object belongs to one gateway: a Konnect
// control plane, or else the self-managed one. One gateway's entities are emitted. If that is the
// self-managed one, each control plane is translated too, for its findings alone.
package operator

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
)

// View returns what the rest of a translation should see. With a control plane selected, that is
// only the plugins, which all gateways share.
func View(snapshot *store.Snapshot, options kongstate.Options) *store.Snapshot {
	if options.Operator.ControlPlane.Name == "" {
		return snapshot
	}
	return snapshot.Only(slices.Concat(
		store.IngressClasses.Listed(snapshot), store.KongPlugins.Listed(snapshot), store.KongClusterPlugins.Listed(snapshot)))
}

// Translation is the work on Kong Operator's kinds between Start and Finish.
type Translation struct {
	root *kongstate.Builder
	// selected is the control plane whose entities are emitted, or selfManaged.
	selected store.Ref
	// emitted is the selected control plane's result.
	emitted *kongstate.Result
	checked map[store.Ref]*kongstate.Result
	// reports holds what has become of each object that was handled.
	reports map[*store.Entry]*report
	handled []*report
	konnect *Konnect
}

// Outcome is what a translation decided besides entities and findings.
type Outcome struct {
	// Statuses holds the conditions that the handled objects should have.
	Statuses []Status
	// ControlPlane is the selected one. It is nil if none is selected or if that one does not exist.
	ControlPlane *Konnect
	// Checked holds the result of each control plane whose entities are not emitted.
	Checked map[store.Ref]*kongstate.Result

	selected store.Ref
}

// Check fails if the selected control plane does not exist, so that a mistyped name does not pass
// for a control plane with no entities.
func (o Outcome) Check() error {
	if o.selected != selfManaged && o.ControlPlane == nil {
		return fmt.Errorf("there is no %s", o.selected)
	}
	return nil
}

// Start translates Kong Operator's objects, and adds those of the self-managed gateway to the
// builder, whose snapshot must come from View.
func Start(root *kongstate.Builder) *Translation {
	t := &Translation{root: root}
	options := root.Options.Operator
	if options.Ignore {
		return t
	}
	if options.ControlPlane.Name != "" {
		t.selected = store.ControlPlanes.Ref(options.ControlPlane.Namespace, options.ControlPlane.Name)
	}
	t.reports, t.checked = map[*store.Entry]*report{}, map[store.Ref]*kongstate.Result{}
	gateways := t.sort()
	t.checkKonnect()
	for _, g := range gateways {
		t.translate(g)
	}
	return t
}

func (t *Translation) translate(g *gateway) {
	g.admitMembers()
	if g.name == selfManaged {
		g.addEntities()
		return
	}
	options := t.root.Options
	if g.name != t.selected {
		// What is known of the gateway at hand says nothing about Konnect.
		options.Target, options.Accepted, options.Rejected = kongspec.Target{Edition: kongspec.Enterprise}, kongstate.Memory{}, nil
		options.Operator.Konnect = true
	}
	g.Builder = t.root.Fork(g.members, options)
	g.addEntities()
	result := g.Build()
	t.root.Join(result)
	if g.name == t.selected {
		t.emitted = result
	} else {
		t.checked[g.name] = result
	}
}

// Finish completes the builder's result.
func (t *Translation) Finish(result *kongstate.Result) Outcome {
	emitted := cmp.Or(t.emitted, result)
	result.State, result.BrokenGlobals, result.Memory = emitted.State, emitted.BrokenGlobals, emitted.Memory
	result.Neighbours, result.Withheld = emitted.Neighbours, emitted.Withheld
	return Outcome{Statuses: t.statuses(result), ControlPlane: t.konnect, Checked: t.checked, selected: t.selected}
}
