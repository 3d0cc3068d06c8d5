// Package licenses decides which license a Kong Enterprise gets.
package licenses

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/kong/go-kong/kong"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Each source has one id, so that in a database a new license replaces the old.
var declaredID, konnectID = kongstate.StableID("license"), kongstate.StableID("license", "konnect")

// Translate returns Konnect's license, else the newest enabled KongLicense, else the one that someone else
// has given the gateway: a push without that would take it from a DB-less node.
func Translate(in *stage.Input) *kongstate.License {
	enterprise := in.Options.Target.Edition == kongspec.Enterprise
	var newest *kongstate.License
	// With a KongLicense meant to be in effect and none in effect, that is a mistake, which must not cost the license.
	anyEnabled := false
	for object := range store.KongLicenses.All(in.Snapshot.Whole()) {
		anyEnabled = anyEnabled || object.Value.Enabled || object.Defect != nil
		switch {
		case in.Validate(object.Entry) != nil, !object.Value.Enabled:
		case !IsLicense(object.Value.RawLicenseString):
			in.Report(object.Entry, findings.Errorf(findings.InvalidObject, `it does not hold a license, which is JSON with the key "license"`).At("rawLicenseString"))
		case !enterprise:
			in.Report(object.Entry, findings.Warningf(findings.EnterpriseOnly, "only Kong Enterprise takes a license, so it is left out"))
		default:
			newest = &kongstate.License{License: kong.License{ID: declaredID, Payload: &object.Value.RawLicenseString}, Source: object.Entry}
		}
	}
	running := in.Options.Accepted.License
	_, refused := in.Options.Rejected[kongstate.KonnectLicense]
	switch {
	case !enterprise || in.Options.Operator.Konnect:
		return nil
	case in.Options.License != "" && !refused:
		return &kongstate.License{License: kong.License{ID: konnectID, Payload: new(in.Options.License)}}
	case running == nil || *running.ID == *declaredID && !anyEnabled:
		return newest
	}
	return cmp.Or(newest, &kongstate.License{License: running.License})
}

// IsLicense checks the shape of a license. Only Kong can check its signature.
func IsLicense(text string) bool {
	var parsed struct {
		License jsontext.Value `json:"license"`
	}
	return json.Unmarshal([]byte(text), &parsed) == nil && parsed.License.Kind() == '{'
}
