package status

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/internal/dataplane/entities"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// operatorConditions writes the conditions that the translation decided for Kong Operator's kinds.
func operatorConditions(report Report, emit func(Update)) {
	for _, status := range report.Operator.Statuses {
		set := func(object store.Object) { setOperatorConditions(object, status.Conditions, report.Accepted) }
		emit(Update{Object: status.Object, Urgent: len(report.About[status.Object]) > 0, Set: set})
	}
}

func setOperatorConditions(object store.Object, wanted []metav1.Condition, accepted bool) {
	present := conditionsOf(object)
	*present = slices.DeleteFunc(*present, func(c metav1.Condition) bool {
		return meta.FindStatusCondition(wanted, c.Type) == nil && entities.TellsOfReferences(c.Type)
	})
	for _, c := range wanted {
		if accepted || c.Type != programmed || c.Status != metav1.ConditionTrue {
			setCondition(object, c.Type, c.Status, c.Reason, []*findings.Finding{{Message: c.Message}})
		}
	}
}
