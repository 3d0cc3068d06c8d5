package controllercmd

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	"github.com/samber/lo"
	"github.com/spf13/pflag"

	"github.com/kongrant/kongrant/internal/controller"
)

// kindSwitches gives the kinds that each --enable-controller-* flag stands for.
var kindSwitches = map[string][]string{
	"gwapi-gateway": {"Gateway"}, "gwapi-grpcroute": {"GRPCRoute"}, "gwapi-httproute": {"HTTPRoute"}, "gwapi-reference-grant": {"ReferenceGrant"},
	"ingress-class-networkingv1": {"IngressClass"}, "ingress-class-parameters": {"IngressClassParameters"}, "ingress-networkingv1": {"Ingress"},
	"kong-custom-entity": {"KongCustomEntity"}, "kong-license": {"KongLicense"}, "kong-service-facade": {"KongServiceFacade"},
	"kong-upstream-policy": {"KongUpstreamPolicy"}, "kong-vault": {"KongVault"}, "kongclusterplugin": {"KongClusterPlugin"},
	"kongconsumer": {"KongConsumer", "KongConsumerGroup"}, "kongingress": {"KongIngress"}, "kongplugin": {"KongPlugin"},
	"service": {"Service", "EndpointSlice"}, "tcpingress": {"TCPIngress"}, "udpingress": {"UDPIngress"},
}

// idleFlag is a flag that has no effect here, and that is safe to ignore.
type idleFlag struct {
	name     string
	isSwitch bool
	// instead says what kongrant does.
	instead string
}

const (
	noTimer = "changes are pushed as they arrive"
	noLimit = "the controller waits for as long as it takes, and is unready meanwhile"
)

var idleFlags = []idleFlag{
	{"anonymous-reports", true, "kongrant sends no telemetry"},
	{"combined-services-from-different-httproutes", true, "each HTTPRoute has its own Kong services"},
	{"dump-sensitive-config", true, "the dump never shows secrets; kongrant translate --cluster prints them"},
	{"enable-reverse-sync", true, "a change that someone else makes in Kong is always found and undone"},
	{"konnect-license-storage-enabled", true, "while Konnect is down, the license is read back from Kong"},
	{"use-last-valid-config-for-fallback", true, "a broken plugin keeps its last accepted version, and other mistakes block their routes"},
	{"cache-sync-timeout", false, noLimit},
	{"force-leader-election", false, "replicas elect a leader whenever the Lease has a namespace"},
	{"gateway-discovery-dns-strategy", false, "pods are reached by their addresses"},
	{"gateway-discovery-readiness-check-interval", false, "each Kong node is checked every 2 seconds"},
	{"gateway-discovery-readiness-check-timeout", false, "--proxy-timeout-seconds limits each request"},
	{"init-cache-sync-duration", false, "the first push waits until every kind is listed"},
	{"kong-admin-init-retries", false, noLimit},
	{"kong-admin-init-retry-delay", false, noLimit},
	{"konnect-refresh-node-period", false, "the controller does not list itself or Kong's pods as nodes in Konnect"},
	{"proxy-sync-seconds", false, noTimer},
	{"sync-period", false, noTimer},
	{"update-status-queue-buffer-size", false, "status is written from the latest translation, with no queue"},
}

// gatewayFacts are translation flags whose values a controller learns from the gateway.
var gatewayFacts = []string{"kong-edition", "router-flavor"}

// kindGates gives the kinds that a feature gate leaves out when it is off. Here every gate is on unless it is set.
var kindGates = map[string][]string{
	"GatewayAlpha": {"TCPRoute", "TLSRoute", "UDPRoute"}, "KongCustomEntity": {"KongCustomEntity"}, "KongServiceFacade": {"KongServiceFacade"},
}

// idleGates says what kongrant does whatever a gate is set to.
var idleGates = map[string]string{
	"FallbackConfiguration":      "an object that Kong rejects is always set aside",
	"FillIDs":                    "entities always have stable ids",
	"SanitizeKonnectConfigDumps": "secrets are never shown in Konnect",
}

// kicFlags are the rest of Kong Ingress Controller's flags. Help leaves them out.
type kicFlags struct {
	gates map[string]string
}

func (f *kicFlags) register(flags *pflag.FlagSet) {
	hidden := pflag.NewFlagSet("", pflag.ContinueOnError)
	hidden.StringToStringVar(&f.gates, "feature-gates", nil, "")
	for name := range kindSwitches {
		hidden.Bool("enable-controller-"+name, true, "")
	}
	for _, idle := range idleFlags {
		if idle.isSwitch {
			hidden.Bool(idle.name, false, "")
		} else {
			hidden.String(idle.name, "", "")
		}
	}
	hidden.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	flags.AddFlagSet(hidden)
	for _, name := range gatewayFacts {
		_ = flags.MarkHidden(name)
	}
}

// apply gives the options what these flags ask for, or refuses what kongrant cannot honor.
func (f *kicFlags) apply(flags *pflag.FlagSet, o *controller.Options) (err error) {
	for _, name := range gatewayFacts {
		if flags.Changed(name) {
			err = errors.Join(err, fmt.Errorf("--%s is not for the controller, which asks the gateway", name))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(f.gates)) {
		gate := strings.TrimSpace(key)
		switch on, notBool := strconv.ParseBool(strings.TrimSpace(f.gates[key])); {
		case notBool != nil || kindGates[gate] == nil && idleGates[gate] == "" && gate != "RewriteURIs":
			err = errors.Join(err, fmt.Errorf("--feature-gates: %s=%s is not a known gate set to true or false", gate, f.gates[key]))
		case gate == "RewriteURIs":
			o.Translation.NoRewrites = !on
		case !on:
			o.Scope.Without = append(o.Scope.Without, kindGates[gate]...)
		}
	}
	for name, kinds := range kindSwitches {
		if !lo.Must(flags.GetBool("enable-controller-" + name)) {
			o.Scope.Without = append(o.Scope.Without, kinds...)
		}
	}
	return err
}

// logIdle names each flag and gate that asks for something and has no effect.
func (f *kicFlags) logIdle(flags *pflag.FlagSet, log logr.Logger) {
	for _, idle := range idleFlags {
		if flag := flags.Lookup(idle.name); flag.Value.String() != flag.DefValue {
			log.Info("A flag has no effect", "flag", "--"+idle.name, "instead", idle.instead)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(f.gates)) {
		if gate := strings.TrimSpace(key); idleGates[gate] != "" {
			log.Info("A feature gate has no effect", "gate", gate, "instead", idleGates[gate])
		}
	}
}
