package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Parameters is parameters.yaml: how the Kongs of a managed GatewayClass are deployed. The zero value has the defaults.
type Parameters struct {
	Image            string                        `json:"image"`
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets"`
	// Replicas is nil to leave the number to an autoscaler.
	Replicas  *int32                       `json:"replicas"`
	Resources *corev1.ResourceRequirements `json:"resources"`
	// Settings has the names of kong.conf.
	Settings map[string]Scalar `json:"settings"`
	Env      []corev1.EnvVar   `json:"env"`
	Service  ServiceParameters `json:"service"`

	NodeSelector              map[string]string                 `json:"nodeSelector"`
	Tolerations               []corev1.Toleration               `json:"tolerations"`
	Affinity                  *corev1.Affinity                  `json:"affinity"`
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints"`
	PriorityClassName         string                            `json:"priorityClassName"`

	Allow Allowance `json:"allow"`
}

// ServiceParameters are those of the Service in front of a Kong.
type ServiceParameters struct {
	Type                     corev1.ServiceType                  `json:"type"`
	Annotations              map[string]string                   `json:"annotations"`
	ExternalTrafficPolicy    corev1.ServiceExternalTrafficPolicy `json:"externalTrafficPolicy"`
	LoadBalancerClass        *string                             `json:"loadBalancerClass"`
	LoadBalancerSourceRanges []string                            `json:"loadBalancerSourceRanges"`
}

// Allowance is what a Gateway may set for itself. A key that ends in "*" stands for all that start so.
type Allowance struct {
	Labels      []string       `json:"labels"`
	Annotations []string       `json:"annotations"`
	Addresses   []netip.Prefix `json:"addresses"`
}

// Scalar is a text that YAML may also write as a number or a boolean.
type Scalar string

// UnmarshalJSON implements json.Unmarshaler.
func (s *Scalar) UnmarshalJSON(text []byte) error {
	switch jsontext.Value(text).Kind() {
	case '"':
		return json.Unmarshal(text, (*string)(s))
	case '0', 't', 'f':
		*s = Scalar(text)
		return nil
	}
	return errors.New("a text or a number is expected")
}

// ParseParameters reads parameters.yaml. It passes over nothing, because a misspelt field could make a private Service public.
func ParseParameters(text []byte) (*Parameters, error) {
	root, err := parseDocument(text, "the defaults will do")
	if err != nil {
		return nil, err
	}
	if err := refuseBlanks(root); err != nil {
		return nil, err
	}
	var tree map[string]any
	if err := root.Decode(&tree); err != nil {
		return nil, errors.New(strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: unmarshal errors:")), " "))
	}
	return ParametersFrom(tree)
}

// refuseBlanks keeps a field that a template left with no value from getting its default.
func refuseBlanks(node *yaml.Node) error {
	switch node.Kind {
	case yaml.MappingNode:
		return eachEntry(node, func(_, value *yaml.Node) error { return refuseBlanks(value) })
	case yaml.SequenceNode:
		return eachElement(refuseBlanks)(node)
	default:
		return nil
	}
}

// expectation says what a value of a type looks like, or else returns the cause.
func expectation(wanted reflect.Type, cause error) error {
	switch {
	case wanted == reflect.TypeFor[netip.Prefix]():
		return errors.New("a block of addresses is expected, such as 192.0.2.0/24 or 192.0.2.1/32")
	case wanted == reflect.TypeFor[resource.Quantity]():
		return errors.New("a quantity is expected, such as 500m or 1Gi")
	case cause != nil || wanted == nil:
		return cmp.Or(cause, errors.New("its value has the wrong type"))
	}
	switch wanted.Kind() {
	case reflect.String:
		return errors.New("a text is expected; put quotes around a number, true or false")
	case reflect.Slice:
		return errors.New("a list is expected, as in [a, b]")
	case reflect.Map, reflect.Struct:
		return errors.New("a map is expected, as in {name: a}")
	case reflect.Bool:
		return errors.New("true or false is expected")
	default:
		return errors.New("a whole number is expected")
	}
}

// ParametersFrom is ParseParameters for a document that is parsed already.
func ParametersFrom(tree map[string]any) (*Parameters, error) {
	parameters := &Parameters{}
	encoded, err := json.Marshal(tree, json.Deterministic(true))
	if err == nil {
		err = json.Unmarshal(encoded, parameters, json.RejectUnknownMembers(true))
	}
	if fault, is := errors.AsType[*json.SemanticError](err); is {
		name := strings.Join(slices.Collect(fault.JSONPointer.Tokens()), ".")
		if errors.Is(fault, json.ErrUnknownName) {
			return nil, fmt.Errorf("%s is not a field", name)
		}
		return nil, fmt.Errorf("%s: %w", name, expectation(fault.GoType, fault.Err))
	} else if err != nil {
		return nil, err
	}
	if err := cmp.Or(parameters.checkPods(), parameters.checkResources(), parameters.Service.check(), parameters.Allow.check()); err != nil {
		return nil, err
	}
	return parameters, nil
}

// reservedVariables set what the controller relies on: where Kong listens, who may configure it, and how it routes.
var reservedVariables = []string{
	"KONG_DATABASE", "KONG_ROLE", "KONG_ROUTER_FLAVOR", "KONG_PREFIX", "KONG_PORT_MAPS", "KONG_DECLARATIVE_CONFIG*",
	"KONG_PROXY_LISTEN", "KONG_STREAM_LISTEN", "KONG_STATUS_LISTEN", "KONG_ADMIN_LISTEN", "KONG_ADMIN_GUI_LISTEN",
	"KONG_ADMIN_SSL_*", "KONG_NGINX_ADMIN_SSL_*",
}

// IsReservedVariable reports whether only the controller may set a variable of a Kong that it deploys.
func IsReservedVariable(name string) bool {
	return slices.ContainsFunc(reservedVariables, func(pattern string) bool { matches, _ := path.Match(pattern, name); return matches })
}

// Variables returns the settings as Kong's variables, and then Env.
func (p *Parameters) Variables() (variables []corev1.EnvVar) {
	for _, name := range slices.Sorted(maps.Keys(p.Settings)) {
		// Kubernetes would expand $(NAME).
		variables = append(variables, corev1.EnvVar{Name: "KONG_" + strings.ToUpper(name), Value: strings.ReplaceAll(string(p.Settings[name]), "$", "$$")})
	}
	return append(variables, p.Env...)
}

func (p *Parameters) checkPods() error {
	for _, name := range slices.Sorted(maps.Keys(p.Settings)) {
		// Kong passes over a variable that it does not know.
		if !slices.Contains(kongSettings, name) && !openSetting.MatchString(name) && !IsReservedVariable("KONG_"+strings.ToUpper(name)) {
			return fmt.Errorf("settings: %q is not a setting of a DB-less Kong 3.9, such as log_level; another Kong's can go under env", name)
		}
	}
	seen := map[string]bool{}
	for _, variable := range p.Variables() {
		switch name := variable.Name; {
		case name == "":
			return errors.New("env: a variable has no name")
		case IsReservedVariable(name):
			return fmt.Errorf("%s is the controller's to set", name)
		case seen[name]:
			return fmt.Errorf("%s is set twice", name)
		}
		seen[variable.Name] = true
	}
	for i, toleration := range p.Tolerations {
		if !slices.Contains([]corev1.TolerationOperator{"", "Equal", "Exists", "Lt", "Gt"}, toleration.Operator) {
			return fmt.Errorf("tolerations.%d.operator: %q is not an operator, such as Equal or Exists", i, toleration.Operator)
		}
	}
	switch {
	case p.Service.Type == corev1.ServiceTypeClusterIP && p.Service.ExternalTrafficPolicy != "" && len(p.Allow.Addresses) == 0:
		return errors.New("service.externalTrafficPolicy needs the type LoadBalancer or NodePort, or allow.addresses")
	case p.Replicas != nil && *p.Replicas < 0:
		return errors.New("replicas must not be negative")
	case strings.ContainsAny(p.Image, " \t\n"):
		return fmt.Errorf("image: %q is not the name of an image", p.Image)
	}
	return nil
}

var resourceName = regexp.MustCompile(`^(cpu|memory|ephemeral-storage|hugepages-.+|.+/.+)$`)

func (p *Parameters) checkResources() error {
	resources := lo.FromPtr(p.Resources)
	for _, name := range slices.Sorted(maps.Keys(lo.Assign(resources.Requests, resources.Limits))) {
		request := resources.Requests[name]
		if !resourceName.MatchString(string(name)) {
			return fmt.Errorf("resources: %q is not a resource, such as cpu or memory", name)
		} else if limit, isLimited := resources.Limits[name]; isLimited && request.Cmp(limit) > 0 {
			return fmt.Errorf("resources: the request for %s is over its limit", name)
		}
	}
	return nil
}

func (a Allowance) check() error {
	for _, key := range slices.Concat(a.Labels, a.Annotations) {
		if strings.Contains(strings.TrimSuffix(key, "*"), "*") {
			return fmt.Errorf("allow: %q matches no key, because * can stand only at the end", key)
		}
	}
	return nil
}

func (s ServiceParameters) check() error {
	serviceType := cmp.Or(s.Type, corev1.ServiceTypeLoadBalancer)
	switch {
	case !slices.Contains([]corev1.ServiceType{corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort, corev1.ServiceTypeClusterIP}, serviceType):
		return fmt.Errorf("service.type: %q is not LoadBalancer, NodePort or ClusterIP", s.Type)
	case !slices.Contains([]corev1.ServiceExternalTrafficPolicy{"", "Cluster", "Local"}, s.ExternalTrafficPolicy):
		return fmt.Errorf("service.externalTrafficPolicy: %q is not Cluster or Local", s.ExternalTrafficPolicy)
	case serviceType != corev1.ServiceTypeLoadBalancer && (s.LoadBalancerClass != nil || len(s.LoadBalancerSourceRanges) > 0):
		return errors.New("service: loadBalancerClass and loadBalancerSourceRanges need the type LoadBalancer")
	}
	for _, block := range s.LoadBalancerSourceRanges {
		if _, err := netip.ParsePrefix(block); err != nil {
			return fmt.Errorf("service.loadBalancerSourceRanges: %q is not a block of addresses, such as 192.0.2.0/24", block)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Annotations)) {
		if faults := apivalidation.ValidateAnnotations(map[string]string{key: s.Annotations[key]}, field.NewPath("service", "annotations")); len(faults) > 0 {
			return faults[0]
		}
	}
	return nil
}
