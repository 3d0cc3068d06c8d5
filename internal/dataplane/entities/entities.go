// Package entities translates Kong Operator's kinds, each of which spells out one Kong entity. Every
// object belongs to one target: a Konnect control plane, or else the self-managed gateway. One target's
// entities are emitted. If that is the self-managed gateway, each control plane is translated too, for
// its findings alone.
package entities

import (
	"fmt"
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/tls"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
)

// View returns what the rest of a translation should see. With a control plane selected, that is
// only the plugins, which all gateways share.
func View(snapshot *store.Snapshot, options stage.Options) *store.Snapshot {
	if options.Operator.ControlPlane.Name == "" {
		return snapshot
	}
	return snapshot.Only(slices.Concat(
		store.IngressClasses.Listed(snapshot), store.KongPlugins.Listed(snapshot), store.KongClusterPlugins.Listed(snapshot)))
}

// Placement says which target each object belongs to, and keeps what is needed for their statuses.
type Placement struct {
	root *stage.Input
	// selected is the control plane whose entities are emitted, or SelfManaged.
	selected store.Ref
	targets  map[store.Ref]*target
	// ControlPlanes lists the targets besides the self-managed gateway.
	ControlPlanes []store.Ref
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

	selected store.Ref
}

// Check fails if the selected control plane does not exist, so that a mistyped name does not pass
// for a control plane with no entities.
func (o Outcome) Check() error {
	if o.selected != SelfManaged && o.ControlPlane == nil {
		return fmt.Errorf("there is no %s", o.selected)
	}
	return nil
}

// Place gives each object to its target, and checks the objects that describe Konnect. The input's
// snapshot must come from View.
func Place(in *stage.Input) *Placement {
	p := &Placement{root: in, targets: map[store.Ref]*target{}, reports: map[*store.Entry]*report{}}
	options := in.Options.Operator
	if options.Ignore {
		return p
	}
	if options.ControlPlane.Name != "" {
		p.selected = store.ControlPlanes.Ref(options.ControlPlane.Namespace, options.ControlPlane.Name)
	}
	p.sort()
	p.checkKonnect()
	return p
}

// PlaceShare takes in the objects of a managed Gateway's share, of which none was listed when Place was called.
func (p *Placement) PlaceShare() {
	if !p.root.Options.Operator.Ignore {
		p.sort()
	}
}

// Selected names the target whose entities are emitted.
func (p *Placement) Selected() store.Ref { return p.selected }

// InputFor returns the input of a control plane. It lists only the consumers, groups and vaults that
// the control plane admits.
func (p *Placement) InputFor(controlPlane store.Ref) *stage.Input {
	in := *p.root
	in.Snapshot = in.Snapshot.Only(p.targets[controlPlane].admitMembers())
	in.Holders = kongstate.Holders{}
	in.InControlPlane = true
	if controlPlane != p.selected {
		// What is known of the gateway at hand says nothing about Konnect.
		in.Options.Target = stage.Target{Kong: kongspec.Target{Edition: kongspec.Enterprise}}
		in.Options.Operator.Konnect = true
	}
	return &in
}

// Translate returns the entities of one target. It goes from what is referred to towards what refers.
func (p *Placement) Translate(in *stage.Input, name store.Ref, certificates *tls.Registry) kongstate.Declared {
	t := p.targets[name]
	if t == nil {
		return kongstate.Declared{}
	}
	t.in = in
	t.registry = certificates
	t.addCertificates()
	t.addCACertificates()
	t.addSNIs()
	t.addUpstreams()
	t.addTargets()
	t.addServices()
	t.addRoutes()
	t.addCredentials()
	t.addConfigStores()
	t.addBindings()
	return t.declared
}

// Outcome concludes from a finished translation, whose findings are in order.
func (p *Placement) Outcome() Outcome {
	return Outcome{Statuses: p.statuses(), ControlPlane: p.konnect, selected: p.selected}
}
