package claims

import (
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/settings"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// CheckOwner returns the finding for a host, or "" for all, that an object's namespace may not use.
func CheckOwner(in *stage.Input, object *store.Entry, host, field string) *findings.Finding {
	if in.Settings.Ownership == nil {
		return nil
	}
	for pattern := range kongspec.Covering(kongspec.BareHost(host)) {
		if in.Settings.Ownership[settings.OwnedHost{Namespace: object.Namespace, Pattern: pattern}] {
			return nil
		}
	}
	finding := findings.Errorf(findings.HostnameNotOwned, "namespace %s does not own hostname %s", object.Namespace, host).SoLeftOut("")
	if kongspec.BareHost(host) == "" {
		finding = findings.Errorf(findings.HostnameNotOwned, `it has no host, and namespace %s does not own "*"; give it a host`, object.Namespace)
	}
	return finding.At(field).WithHint("hostnames are given out in ConfigMap %s", in.Options.HostnameOwnership)
}
