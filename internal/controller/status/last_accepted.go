package status

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// lastAcceptedVersion is a condition that a plugin has only while an earlier version of it is in effect.
const lastAcceptedVersion = string(findings.LastAcceptedVersion)

func setLastAcceptedVersion(plugin store.Object, inEffect bool) {
	if inEffect {
		setCondition(plugin, lastAcceptedVersion, metav1.ConditionTrue, lastAcceptedVersion, nil)
	} else {
		meta.RemoveStatusCondition(conditionsOf(plugin), lastAcceptedVersion)
	}
}

// HasVersionInEffect reports whether, by a plugin's status, the leader's gateway runs some version of it.
func HasVersionInEffect(plugin store.Object) bool {
	conditions := *conditionsOf(plugin)
	return meta.IsStatusConditionTrue(conditions, programmed) || meta.IsStatusConditionTrue(conditions, lastAcceptedVersion)
}
