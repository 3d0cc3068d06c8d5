// Package managed decides how the Kong of a managed Gateway is deployed, from its class's parameters and what
// the Gateway may add to those. Package provision writes that to a cluster.
package managed

import (
	"errors"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/dataplane/share"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/settings"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

const (
	parametersKey   = "parameters.yaml"
	parametersField = "spec.parametersRef"
)

// ClassStatuses checks the parameters of each managed class.
func ClassStatuses(in *stage.Input) (statuses []gatewayapi.Status[gatewayv1.GatewayClassStatus]) {
	for class := range store.GatewayClasses.All(in.Snapshot) {
		if share.IsManaged(class.Entry) && !in.Options.IgnoreManagedClasses {
			_, problem := readParameters(in, class.Entry)
			statuses = append(statuses, gatewayapi.ManagedClassStatus(class.Entry, problem))
		}
	}
	return statuses
}

// parsed is what one object gives as parameters.
type parsed struct {
	parameters *settings.Parameters
	err        error
	// passedOver holds the fields that have no effect.
	passedOver []string
}

// readParameters returns a class's parameters, or reports and returns why they cannot be used.
func readParameters(in *stage.Input, class *store.Entry) (*settings.Parameters, *findings.Finding) {
	invalid := func(format string, args ...any) *findings.Finding {
		return findings.Errorf(findings.InvalidParameters, format, args...).At(parametersField)
	}
	ref := store.GatewayClasses.Item(class).Value.Spec.ParametersRef
	if problem := in.Unusable(class); problem != nil {
		return nil, invalid("%s", problem.Message)
	} else if ref == nil {
		return &settings.Parameters{}, nil
	}
	namespace := string(lo.FromPtr(ref.Namespace))
	var source *store.Entry
	kind, parse := store.ConfigMaps.Kind, parseConfigMap
	switch {
	case namespace == "":
		return nil, in.Report(class, invalid("parametersRef needs a namespace"))
	case gatewayapi.IsCore(ref.Group) && ref.Kind == "ConfigMap":
		source = store.ConfigMaps.ForAdministrator(in.Snapshot, namespace, ref.Name).Entry
	case string(ref.Group) == store.GatewayConfigurations.Group && string(ref.Kind) == store.GatewayConfigurations.Kind.Kind:
		kind, parse = store.GatewayConfigurations.Kind, parseGatewayConfiguration
		source = store.GatewayConfigurations.ForAdministrator(in.Snapshot, namespace, ref.Name).Entry
	default:
		return nil, in.Report(class, invalid("only a ConfigMap or Kong Operator's GatewayConfiguration can hold parameters"))
	}
	if name := kind.Ref(namespace, ref.Name); source == nil {
		return nil, in.Report(class, in.Missing(name, invalid("there is no %s", name)))
	}
	result := store.Derive(source, parse)
	for _, field := range result.passedOver {
		in.Report(source, findings.Warningf(findings.UnsupportedValue, "%s has no effect", field).At(field))
	}
	if result.err != nil {
		return nil, in.Report(class, invalid("%s: %v", source.Ref, result.err))
	}
	return result.parameters, nil
}

func parseConfigMap(configMap *store.Entry) (result parsed) {
	text, found := store.ConfigMaps.Item(configMap).Value.Data[parametersKey]
	if !found || configMap.Defect != nil {
		return parsed{err: errors.New("it has no readable key " + parametersKey)}
	}
	result.parameters, result.err = settings.ParseParameters([]byte(text))
	return result
}
