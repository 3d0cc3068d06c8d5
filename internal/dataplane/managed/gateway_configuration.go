package managed

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kongrant/kongrant/internal/settings"
	"github.com/kongrant/kongrant/internal/store"
)

const (
	operatorDeployment = "dataPlaneOptions.deployment."
	operatorPod        = operatorDeployment + "podTemplateSpec.spec."
	operatorService    = "dataPlaneOptions.network.services.ingress."
)

// operatorFields gives the parameter for each field of a GatewayConfiguration's spec that is honoured.
var operatorFields = map[string]string{
	operatorDeployment + "replicas":           "replicas",
	operatorPod + "imagePullSecrets":          "imagePullSecrets",
	operatorPod + "nodeSelector":              "nodeSelector",
	operatorPod + "tolerations":               "tolerations",
	operatorPod + "affinity":                  "affinity",
	operatorPod + "topologySpreadConstraints": "topologySpreadConstraints",
	operatorPod + "priorityClassName":         "priorityClassName",
	operatorService + "type":                  "service.type",
	operatorService + "annotations":           "service.annotations",
	operatorService + "externalTrafficPolicy": "service.externalTrafficPolicy",
}

// parseGatewayConfiguration moves each field that it knows into parameters. What is left has no effect.
// It works on the untyped spec, so that no field of a later version of Kong Operator goes unnoticed.
func parseGatewayConfiguration(object *store.Entry) (result parsed) {
	spec, tree := map[string]any{}, map[string]any{}
	if raw := store.GatewayConfigurations.Item(object).Value.Spec.Raw; object.Defect != nil || len(raw) > 0 && json.Unmarshal(raw, &spec) != nil {
		return parsed{err: errors.New("its spec cannot be read")}
	}
	take := func(field string) any {
		value, _, _ := unstructured.NestedFieldNoCopy(spec, strings.Split(field, ".")...)
		unstructured.RemoveNestedField(spec, strings.Split(field, ".")...)
		return value
	}
	for field, parameter := range operatorFields {
		if value := take(field); value != nil {
			result.err = cmp.Or(result.err, unstructured.SetNestedField(tree, value, strings.Split(parameter, ".")...))
		}
	}
	containers, _ := take(operatorPod + "containers").([]any)
	for i, element := range containers {
		field := fmt.Sprintf("spec.%scontainers[%d]", operatorPod, i)
		if container, _ := element.(map[string]any); container["name"] == "proxy" {
			result.passedOver = append(result.passedOver, takeContainer(container, field, tree)...)
		} else {
			result.passedOver = append(result.passedOver, field)
		}
	}
	result.passedOver = append(result.passedOver, fieldsIn(spec, "spec")...)
	if result.err == nil {
		result.parameters, result.err = settings.ParametersFrom(tree)
	}
	return result
}

func takeContainer(container map[string]any, field string, tree map[string]any) (passedOver []string) {
	if variables, isList := container["env"].([]any); isList {
		var kept []any
		for i, element := range variables {
			variable, _ := element.(map[string]any)
			if name, _ := variable["name"].(string); settings.IsReservedVariable(name) {
				passedOver = append(passedOver, fmt.Sprintf("%s.env[%d]", field, i))
			} else {
				kept = append(kept, element)
			}
		}
		container["env"] = kept
	}
	for _, name := range []string{"image", "resources", "env"} {
		tree[name] = container[name]
		delete(container, name)
	}
	delete(container, "name")
	return append(passedOver, fieldsIn(container, field)...)
}

// fieldsIn returns the path of each value in a tree that is not a map.
func fieldsIn(tree map[string]any, path string) (fields []string) {
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		if branch, isMap := tree[name].(map[string]any); isMap {
			fields = append(fields, fieldsIn(branch, path+"."+name)...)
		} else if tree[name] != nil {
			fields = append(fields, path+"."+name)
		}
	}
	return fields
}
