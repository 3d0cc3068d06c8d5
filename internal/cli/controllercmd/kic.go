package controllercmd

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/pflag"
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

// Flags that tune work which kongrant does not do, and so are right at any value.
var (
	idleSwitches = []string{"anonymous-reports", "use-last-valid-config-for-fallback", "konnect-disable-consumers-sync", "konnect-license-storage-enabled"}
	idleSettings = []string{
		"cache-sync-timeout", "init-cache-sync-duration", "proxy-sync-seconds", "sync-period", "update-status-queue-buffer-size",
		"gateway-discovery-readiness-check-interval", "gateway-discovery-readiness-check-timeout", "kong-admin-init-retries",
		"kong-admin-init-retry-delay",
		"konnect-address", "konnect-config-sync-concurrency", "konnect-control-plane-id", "konnect-initial-license-polling-period",
		"konnect-license-polling-period", "konnect-refresh-node-period", "konnect-tls-client-cert", "konnect-tls-client-cert-file",
		"konnect-tls-client-key", "konnect-tls-client-key-file", "konnect-upload-config-period",
	}
)

// fixedSetting is a flag that may have only its default.
type fixedSetting struct{ name, value, why string }

var fixedSettings = []fixedSetting{
	{"konnect-sync-enabled", "false", "kongrant does not mirror a cluster to Konnect"},
	{"konnect-licensing-enabled", "false", "kongrant does not fetch licenses from Konnect"},
	{"dump-sensitive-config", "false", "the dump never shows secrets; kongrant translate prints them"},
	{"enable-reverse-sync", "false", "unchanged configuration is sent again only to a gateway that has lost it"},
	{"combined-services-from-different-httproutes", "false", "each HTTPRoute has its own Kong services"},
	{"skip-ca-certificates", "false", "CA certificates are always synced"},
	{"metrics-access-filter", "off", "metrics are served without authentication"},
}

// gatewayFacts are translation flags whose values a controller learns from the gateway.
var gatewayFacts = []string{"kong-edition", "router-flavor"}

// featureGates has, for each gate, the values that are true of kongrant.
var featureGates = map[string][]bool{
	"GatewayAlpha": {true, false}, "FallbackConfiguration": {true, false}, "SanitizeKonnectConfigDumps": {true, false},
	"KongCustomEntity": {true, false}, "FillIDs": {true}, "RewriteURIs": {true}, "KongServiceFacade": {true, false},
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
	for _, name := range idleSwitches {
		hidden.Bool(name, false, "")
	}
	for _, name := range idleSettings {
		hidden.String(name, "", "")
	}
	for _, setting := range fixedSettings {
		if setting.value == "false" {
			hidden.Bool(setting.name, false, "")
		} else {
			hidden.String(setting.name, setting.value, "")
		}
	}
	hidden.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	flags.AddFlagSet(hidden)
	for _, name := range gatewayFacts {
		_ = flags.MarkHidden(name)
	}
}

// check refuses what kongrant cannot honor, and returns the kinds that are switched off.
func (f *kicFlags) check(flags *pflag.FlagSet) (without []string, err error) {
	for _, setting := range fixedSettings {
		if value := flags.Lookup(setting.name).Value.String(); value != setting.value {
			err = errors.Join(err, fmt.Errorf("--%s=%s is not supported: %s", setting.name, value, setting.why))
		}
	}
	for _, name := range gatewayFacts {
		if flags.Changed(name) {
			err = errors.Join(err, fmt.Errorf("--%s is not for the controller, which asks the gateway", name))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(f.gates)) {
		gate := strings.TrimSpace(key)
		switch on, notBool := strconv.ParseBool(strings.TrimSpace(f.gates[key])); {
		case notBool != nil || featureGates[gate] == nil:
			err = errors.Join(err, fmt.Errorf("--feature-gates: %s=%s is not a known gate set to true or false", gate, f.gates[key]))
		case !slices.Contains(featureGates[gate], on):
			err = errors.Join(err, fmt.Errorf("--feature-gates: %s=%t is not supported", gate, on))
		case gate == "GatewayAlpha" && !on:
			without = append(without, "TCPRoute", "TLSRoute", "UDPRoute")
		}
	}
	for name, kinds := range kindSwitches {
		if !lo.Must(flags.GetBool("enable-controller-" + name)) {
			without = append(without, kinds...)
		}
	}
	return without, err
}
