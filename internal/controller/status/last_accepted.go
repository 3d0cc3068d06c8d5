package status

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// lastAcceptedVersion is a condition that a plugin has only while an earlier version of it is in effect.
const lastAcceptedVersion = string(findings.LastAcceptedVersion)

// setLastAcceptedVersion must come before Programmed is set. A report that no Kong node has accepted
// says nothing of what Kong runs, so an invalid plugin then keeps the version that it had in effect.
func setLastAcceptedVersion(plugin store.Object, outdated, inEffect, accepted bool) {
	if outdated || !accepted && !inEffect && HasVersionInEffect(plugin) {
		setCondition(plugin, lastAcceptedVersion, metav1.ConditionTrue, lastAcceptedVersion, nil)
	} else if accepted {
		meta.RemoveStatusCondition(conditionsOf(plugin), lastAcceptedVersion)
	}
}

// HasVersionInEffect reports whether, by a plugin's status, the leader's Kong runs some version of it.
func HasVersionInEffect(plugin store.Object) bool {
	conditions := *conditionsOf(plugin)
	return meta.IsStatusConditionTrue(conditions, programmed) || meta.IsStatusConditionTrue(conditions, lastAcceptedVersion)
}
