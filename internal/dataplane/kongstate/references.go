package kongstate

import (
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/grants"
)

// Reference is one object's use of another, with its verdict. Findings, status and analysis all
// read these rows; nothing resolves a reference a second time.
type Reference struct {
	From *store.Entry
	// To is the target. For a bare plugin name that resolves to nothing, it is a KongPlugin.
	To store.Ref
	// Field is where From makes the reference.
	Field string
	// Grant permitted the reference. It is nil within one namespace and on a denial.
	Grant *grants.Grant
	// Problem is why the reference has no effect.
	Problem *findings.Finding
	// Plugin is set if the target is a plugin that can run.
	Plugin *Plugin
	// Rank settles conflicts between the plugins of one referrer: the lowest wins.
	Rank int
}

// Denied reports whether the reference lacks a grant.
func (r *Reference) Denied() bool {
	return r.Problem != nil && (r.Problem.Reason == findings.RefNotPermitted || r.Problem.Reason == findings.HostnameNotOwned)
}

// NotInEffect is the finding for a reference to an object that did not become an entity here.
func NotInEffect(object store.Ref) *findings.Finding {
	return findings.Errorf(findings.InvalidReference, "%s does not exist, is not in effect, or belongs to another control plane", object)
}
