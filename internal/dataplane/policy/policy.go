// Package policy holds the namespaces that are not trusted to the cluster's policy: the types of plugin
// that they may have and must run, and their budgets.
package policy

import (
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/pkg/findings"
)

// CheckPluginType returns why a namespace may not have a plugin of a type.
func CheckPluginType(in *stage.Input, namespace, pluginType string) *findings.Finding {
	if in.LimitsOf(namespace).AllowsPlugin(pluginType) {
		return nil
	}
	return findings.Errorf(findings.PluginNotAllowed, "the cluster's policy does not let namespace %s use plugin %s", namespace, pluginType).
		WithHint("the cluster's owner can change allowPlugins or refusePlugins under namespaces.%s in ConfigMap %s", namespace, in.Options.Policy)
}
