// Package stage holds what every stage of a translation is given: the objects, the options, and a
// sink for findings and references.
package stage

import (
	"cmp"
	"maps"
	"sync"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/settings"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Input is what a stage may read for one target Kong, and the sink that it reports to.
type Input struct {
	Snapshot *store.Snapshot
	Options  Options
	Class    Class
	Trusted  Trust
	// Settings is filled in by ReadSettings.
	Settings settings.Settings
	// InControlPlane says that the target is a Konnect control plane.
	InControlPlane bool
	// GatewayRefusal is why the managed Gateway that the target is for gets no Kong.
	GatewayRefusal *findings.Finding
	// Holders records who has won each of the target's shared names.
	Holders kongstate.Holders
	*Sink
}

// Sink collects what the stages have to say. All targets of a translation share one.
type Sink struct {
	Findings []findings.Finding
	// References has a row for each plugin reference and each reference across namespaces.
	References []*kongstate.Reference
}

// NewInput returns the input for the self-managed gateway.
func NewInput(snapshot *store.Snapshot, options Options) *Input {
	class := readClass(snapshot, cmp.Or(options.IngressClass, DefaultIngressClass))
	return &Input{Snapshot: snapshot, Options: options, Class: class, Trusted: options.Trusted, Holders: kongstate.Holders{}, Sink: &Sink{}}
}

// Go runs a stage on another processor. await returns the stage's value and takes in what the stage
// has recorded. Call it after a panic too, for the owner of the store may then change that.
func Go[T any](in *Input, stage func(*Input) T) (await func() T) {
	branch := *in
	branch.Sink = &Sink{}
	branch.Holders = kongstate.Holders{}
	var mergeLookups func()
	branch.Snapshot, mergeLookups = in.Snapshot.Branch()
	// A panic in this goroutine would end the process. OnceValue raises it again in the one that awaits.
	work := sync.OnceValue(func() T { return stage(&branch) })
	go func() {
		defer func() { _ = recover() }()
		work()
	}()
	return sync.OnceValue(func() T {
		value := work()
		mergeLookups()
		in.Findings = append(in.Findings, branch.Findings...)
		in.References = append(in.References, branch.References...)
		maps.Copy(in.Holders, branch.Holders)
		return value
	})
}

// Report records a finding about an object and returns it, completed. A nil finding stays nil.
func (s *Sink) Report(object *store.Entry, finding *findings.Finding) *findings.Finding {
	if finding == nil {
		return nil
	}
	about := *finding
	about.Kind, about.Namespace, about.Name = object.Kind, object.Namespace, object.Name
	s.Findings = append(s.Findings, about)
	return &about
}

// ReportAll records findings about an object and returns the first, or nil.
func (s *Sink) ReportAll(object *store.Entry, list []*findings.Finding) (first *findings.Finding) {
	for _, finding := range list {
		first = cmp.Or(first, s.Report(object, finding))
	}
	return first
}
