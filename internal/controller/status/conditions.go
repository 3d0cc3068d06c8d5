package status

import (
	"reflect"
	"slices"
	"strings"

	kongv1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/internal/dataplane/entities"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

const (
	programmed   = string(kongv1.ConditionProgrammed)
	resolvedRefs = "ResolvedRefs"
)

// conditionKinds are the kinds that get Programmed and ResolvedRefs.
var conditionKinds = []*store.Kind{
	store.KongPlugins.Kind, store.KongClusterPlugins.Kind, store.KongConsumers.Kind, store.KongConsumerGroups.Kind, store.KongVaults.Kind,
	store.KongServiceFacades.Kind, store.KongCustomEntities.Kind,
}

// referenceReasons are the reasons that say that something an object names is not available to it.
var referenceReasons = []findings.Reason{
	findings.RefNotPermitted, findings.PluginNotFound, findings.InvalidReference, findings.InvalidPlugin, findings.InvalidCredential,
	findings.ScopeNotSupported, findings.BackendNotFound,
}

func kongConditions(report Report, emit func(Update)) {
	inEffect := inEffect(report)
	operators := lo.SliceToMap(report.Operator.Statuses, func(s entities.Status) (*store.Entry, bool) { return s.Object, true })
	for object := range inEffect {
		if !operators[object] {
			emit(conditionsFor(report, object, true))
		}
	}
	for object, list := range report.About {
		leftOut := !inEffect[object] && !operators[object] && (list[0].Severity == findings.Error || object.Type == store.KongCustomEntities.Kind)
		if leftOut && slices.Contains(conditionKinds, object.Type) {
			emit(conditionsFor(report, object, false))
		}
	}
}

// inEffect returns the objects whose present version is part of the configuration.
func inEffect(report Report) map[*store.Entry]bool {
	objects := make(map[*store.Entry]bool, len(report.Plugins)+len(report.State.Consumers))
	for _, plugin := range report.Plugins {
		if list := report.About[plugin.Source]; !report.Foreign[plugin.Source] && !plugin.Outdated && (len(list) == 0 || list[0].Severity != findings.Error) {
			objects[plugin.Source] = true
		}
	}
	for _, consumer := range report.State.Consumers {
		objects[consumer.Source] = true
	}
	for _, group := range report.State.ConsumerGroups {
		objects[group.Source] = true
	}
	for _, vault := range report.State.Vaults {
		objects[vault.Source] = true
	}
	for _, entity := range report.State.CustomEntities {
		objects[entity.Source] = true
	}
	for _, service := range report.State.Services {
		if service.Facade != nil && service.Problem == nil {
			objects[service.Facade] = true
		}
	}
	return objects
}

func conditionsFor(report Report, object *store.Entry, inEffect bool) Update {
	list, accepted := report.About[object], report.Accepted
	isPlugin := object.Type == store.KongPlugins.Kind || object.Type == store.KongClusterPlugins.Kind
	plugin := report.Memory.Plugins[object.Ref]
	outdated := plugin != nil && plugin.Outdated
	sound := inEffect && len(list) == 0
	var basis any
	if sound {
		basis = true
	}
	return Update{Object: object, Basis: basis, Urgent: !sound, Set: func(object store.Object) {
		if isPlugin {
			setLastAcceptedVersion(object, outdated, inEffect, accepted)
		}
		if !inEffect {
			setCondition(object, programmed, metav1.ConditionFalse, string(kongv1.ReasonInvalid), list)
		} else if accepted {
			setCondition(object, programmed, metav1.ConditionTrue, string(kongv1.ReasonProgrammed), nil)
		}
		unresolved := lo.Filter(list, func(finding *findings.Finding, _ int) bool { return isUnresolved(finding) })
		if len(unresolved) == 0 {
			setCondition(object, resolvedRefs, metav1.ConditionTrue, resolvedRefs, nil)
			return
		}
		cause := lo.FindOrElse(unresolved, unresolved[0], func(finding *findings.Finding) bool { return finding.Reason == findings.RefNotPermitted })
		setCondition(object, resolvedRefs, metav1.ConditionFalse, string(cause.Reason), unresolved)
	}}
}

func isUnresolved(finding *findings.Finding) bool {
	if finding.Kind == store.KongPlugins.Kind.Kind || finding.Kind == store.KongClusterPlugins.Kind.Kind {
		// A plugin refers only to Secrets.
		return strings.HasPrefix(finding.Field, "configFrom") || strings.HasPrefix(finding.Field, "configPatches")
	}
	// A consumer stays in effect without a credential that is left out, for whatever reason.
	lostCredential := finding.Severity == findings.Error && strings.HasPrefix(finding.Field, "credentials[")
	return lostCredential || slices.Contains(referenceReasons, finding.Reason)
}

// conditionsOf serves every kind that has status.conditions.
func conditionsOf(object store.Object) *[]metav1.Condition {
	return statusField[[]metav1.Condition](object, "Conditions")
}

func statusField[T any](object store.Object, name string) *T {
	field, _ := reflect.TypeAssert[*T](reflect.ValueOf(object).Elem().FieldByName("Status").FieldByName(name).Addr())
	return field
}

func setCondition(object store.Object, conditionType string, status metav1.ConditionStatus, reason string, causes []*findings.Finding) {
	messages := lo.Map(causes, func(finding *findings.Finding, _ int) string { return finding.Message })
	meta.SetStatusCondition(conditionsOf(object), metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, ObservedGeneration: object.GetGeneration(),
		Message: lo.Ellipsis(strings.Join(messages, "; "), maxMessageLength),
	})
}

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
