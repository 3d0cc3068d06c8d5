package entities

import (
	"slices"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Kong Operator's condition types.
const (
	Programmed   = "Programmed"
	ResolvedRefs = "ResolvedRefs"
	APIAuthValid = "APIAuthValid"
)

// refCondition is the condition that tells of the references to one kind.
type refCondition struct {
	name string
	// alone is set if a denial shows there only, and not on ResolvedRefs too.
	alone bool
}

var refConditions = map[string]refCondition{
	"KonnectGatewayControlPlane":  {name: "ControlPlaneRefValid"},
	"KongService":                 {name: "KongServiceRefValid"},
	"KongCertificate":             {name: "KongCertificateRefValid"},
	"KongCACertificate":           {name: "KongCACertificateRefsValid"},
	"KongConsumer":                {name: "KongConsumerRefValid"},
	"Secret":                      {name: "SecretRefValid"},
	"KongUpstream":                {name: "KongUpstreamRefValid", alone: true},
	"KonnectAPIAuthConfiguration": {name: "APIAuthResolvedRef", alone: true},
	"KonnectConfigStore":          {name: "ConfigStoreRefValid", alone: true},
}

var pluginRefValid = refCondition{name: "PluginRefValid", alone: true}

// TellsOfReferences reports whether a type of condition goes away with the references that it tells of.
func TellsOfReferences(conditionType string) bool {
	return conditionType == ResolvedRefs || lo.ContainsBy(lo.Values(refConditions), func(c refCondition) bool { return c.name == conditionType })
}

// Status is the conditions that an object should have, without times and generations.
type Status struct {
	Object     *store.Entry
	Conditions []metav1.Condition
}

// report is what has become of one object.
type report struct {
	object *store.Entry
	// target is nil for an object that becomes no entity.
	target *target
	rows   []*kongstate.Reference
	// entityProblem points at where a later stage records why the object's entity gets no traffic.
	entityProblem **findings.Finding
}

func (p *Placement) reportOn(object *store.Entry) *report {
	r := p.reports[object]
	if r == nil {
		r = &report{object: object}
		p.reports[object], p.handled = r, append(p.handled, r)
	}
	return r
}

func (p *Placement) statuses() (statuses []Status) {
	if len(p.reports) == 0 {
		return nil
	}
	// Rows within one namespace are in reports only, and those of plugins and hosts in the result only.
	for _, row := range p.root.References {
		if report := p.reports[row.From]; report != nil {
			report.rows = append(report.rows, row)
		}
	}
	firstError := map[store.Ref]*findings.Finding{}
	for i, finding := range slices.Backward(p.root.Findings) {
		if finding.Severity == findings.Error {
			firstError[store.Ref{Kind: finding.Kind, Namespace: finding.Namespace, Name: finding.Name}] = &p.root.Findings[i]
		}
	}
	statuses = make([]Status, 0, len(p.handled))
	for _, report := range p.handled {
		object, conditions := report.object, make(conditionSet, 0, min(len(report.rows)+1, 4))
		for _, row := range report.rows {
			conditions.addReference(row)
		}
		problem := firstError[store.Ref{Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}]
		if report.target != nil {
			conditions.addProgrammed(report, problem)
		} else if object.Type == store.AuthConfigurations.Kind {
			conditions.addVerdict(APIAuthValid, problem, "Invalid", "Valid", "A token is given; only Konnect can tell whether it is good")
		}
		statuses = append(statuses, Status{object, conditions})
	}
	return statuses
}

type conditionSet []metav1.Condition

// add keeps one condition of each type: the first denial, else the first failure, else the first.
func (s *conditionSet) add(conditionType string, status metav1.ConditionStatus, reason, message string) {
	condition := metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: message}
	present := meta.FindStatusCondition(*s, conditionType)
	const denied = string(findings.RefNotPermitted)
	if present == nil {
		*s = append(*s, condition)
	} else if present.Status == metav1.ConditionTrue && status != metav1.ConditionTrue || reason == denied && present.Reason != denied {
		*present = condition
	}
}

func (s *conditionSet) addVerdict(conditionType string, problem *findings.Finding, failure, success, message string) {
	if problem != nil {
		s.add(conditionType, metav1.ConditionFalse, failure, problem.Message)
	} else {
		s.add(conditionType, metav1.ConditionTrue, success, message)
	}
}

func (s *conditionSet) addReference(row *kongstate.Reference) {
	condition := refConditions[row.To.Kind]
	if row.Field == kongstate.PluginRefField {
		condition = pluginRefValid
	}
	if row.Denied() && !condition.alone {
		s.add(ResolvedRefs, metav1.ConditionFalse, string(findings.RefNotPermitted), row.Problem.Message)
	} else if row.Grant != nil && !condition.alone {
		s.add(ResolvedRefs, metav1.ConditionTrue, ResolvedRefs, "Grants permit its references to other namespaces")
	}
	if condition.name == "" {
		return
	}
	failure, success := "Invalid", "Valid"
	if row.To.Kind == store.AuthConfigurations.Kind.Kind {
		failure, success = "RefNotFound", "ResolvedRef"
	}
	if row.Denied() || row.Problem != nil && row.Problem.Reason == findings.NotProgrammed {
		failure = string(row.Problem.Reason)
	}
	s.addVerdict(condition.name, row.Problem, failure, success, "The reference is valid")
}

func (s *conditionSet) addProgrammed(report *report, problem *findings.Finding) {
	switch failed := slices.IndexFunc(*s, func(c metav1.Condition) bool { return c.Status == metav1.ConditionFalse }); {
	case failed >= 0:
		s.add(Programmed, metav1.ConditionFalse, "ConditionWithStatusFalseExists", (*s)[failed].Message)
	case problem != nil:
		s.add(Programmed, metav1.ConditionFalse, string(problem.Reason), problem.Message)
	case report.target.name != report.target.selected:
		s.add(Programmed, metav1.ConditionFalse, "NotSelected", "Its control plane is checked, but is not the one in effect here")
	case report.entityProblem != nil && *report.entityProblem != nil:
		// The cause is another object's finding, which is not for this one's owner.
		s.add(Programmed, metav1.ConditionFalse, "Blocked", "It gets no traffic, because of an error in an object that it depends on")
	default:
		s.add(Programmed, metav1.ConditionTrue, Programmed, "It is in the gateway's configuration")
	}
}
