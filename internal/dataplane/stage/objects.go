package stage

import (
	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/common"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Validate reports the annotations of an object that have no effect, and returns the reported
// reason why the object cannot be used as it stands, if there is one.
func (in *Input) Validate(object *store.Entry) *findings.Finding {
	metadata := kongstate.MetadataOf(object)
	if object.Defect == nil {
		// Beside a misspelt field these would only distract.
		in.ReportAll(object, metadata.Warnings)
	}
	in.Report(object, metadata.TagProblem) // The tag is left out, which changes nothing for a request.
	return in.Unusable(object)
}

// Unusable reports and returns the finding for an object that is defective or that Kong rejected.
func (in *Input) Unusable(object *store.Entry) *findings.Finding {
	if object.Defect != nil {
		reason := findings.InvalidObject
		switch {
		case object.IsUnsupported():
			reason = findings.UnsupportedKind
		case kongstate.IsPlugin(object.Ref):
			reason = findings.InvalidPlugin
		case object.Type.IsGrant():
			reason = findings.InvalidGrant
		}
		return in.Report(object, findings.Errorf(reason, "%s", object.Defect.Message).At(object.Defect.Field))
	}
	if rejection, rejected := in.Options.Rejected[object.Ref]; rejected {
		reason := findings.RejectedByKong
		if kongstate.IsPlugin(object.Ref) {
			reason = findings.InvalidPlugin
		}
		return in.Report(object, findings.Errorf(reason, "Kong rejected it: %s", rejection.Message))
	}
	return nil
}

// ReportDefects covers the objects that nothing else would mention: grants, and those that are
// defective or unsupported and not another class's.
func (in *Input) ReportDefects() {
	for object := range in.Snapshot.Defective() {
		needsClass := object.Type.IsIngress() || annotations.IngressClass(object.Annotations()) != ""
		if class := in.Class.Of(object); !needsClass || class == "" || class == in.Class.Name {
			in.Unusable(object)
		}
	}
	for _, grant := range in.Snapshot.Grants() {
		if in.ReportAll(grant.Entry, grant.Problems) == nil && len(grant.Entry.Annotations()) > 0 {
			in.Validate(grant.Entry)
		}
	}
}

// Manages reports whether a consumer, group or vault is ours to translate and can be.
func (in *Input) Manages(object *store.Entry, controlPlane *common.ControlPlaneRef) bool {
	if controlPlane.IsKonnect() {
		return in.InControlPlane && in.Validate(object) == nil
	}
	return in.Owns(object) && in.Validate(object) == nil
}
