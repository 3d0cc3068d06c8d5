package status

import (
	"slices"

	kongv1alpha1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1alpha1"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// licenseStatuses keeps one entry in each KongLicense, under the name that Kong Ingress Controller gives it.
func licenseStatuses(report Report, emit func(Update)) {
	name, picked := "konghq.com/kong-ingress-controller/"+report.ElectionID, lo.FromPtr(report.State.License).Source
	for _, entry := range report.Licenses {
		condition := metav1.Condition{Type: programmed, Status: metav1.ConditionFalse, Reason: "ReplacedByNewer", ObservedGeneration: entry.Object.GetGeneration()}
		cause, failed := lo.Find(report.About[entry], func(f *findings.Finding) bool { return f.Reason != findings.UnsupportedAnnotation })
		switch {
		case entry == picked:
			condition.Status, condition.Reason = metav1.ConditionTrue, "PickedAsLatest"
		case failed:
			condition.Reason, condition.Message = string(cause.Reason), cause.Message
		case !store.KongLicenses.Item(entry).Value.Enabled:
			condition.Reason = "Disabled"
		}
		if !failed && !report.Accepted {
			continue
		}
		emit(Update{Object: entry, Urgent: failed, Set: func(object store.Object) {
			controllers := statusField[[]kongv1alpha1.KongLicenseControllerStatus](object, "KongLicenseControllerStatuses")
			i := slices.IndexFunc(*controllers, func(c kongv1alpha1.KongLicenseControllerStatus) bool { return c.ControllerName == name })
			if i < 0 {
				i, *controllers = len(*controllers), append(*controllers, kongv1alpha1.KongLicenseControllerStatus{ControllerName: name})
			}
			meta.SetStatusCondition(&(*controllers)[i].Conditions, condition)
		}})
	}
}
