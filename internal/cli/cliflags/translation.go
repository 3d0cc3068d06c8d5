package cliflags

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// Translation holds the flags that say how objects are translated.
type Translation struct {
	ingressClass  string
	unresolved    string
	clusterDomain string
	trusted       []string
	drain         bool
	edition       kongspec.Edition
	flavor        kongspec.RouterFlavor

	controllerName             string
	gateway, ownership, policy types.NamespacedName
	operator                   stage.OperatorOptions
}

// Register adds the flags to a command.
func (f *Translation) Register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.ingressClass, "ingress-class", "kong", "`name` of the ingress class to translate")
	lo.Must0(cmd.RegisterFlagCompletionFunc("ingress-class", cobra.NoFileCompletions))
	Choice(cmd, &f.unresolved, "unresolved-plugins", "", "block a route whose plugin does not resolve, or serve it without the plugin", "block", "skip")
	Choice(cmd, &f.edition, "kong-edition", "", "edition of the gateway", kongspec.Community, kongspec.Enterprise)
	Choice(cmd, &f.flavor, "router-flavor", "", "router_flavor of the gateway", kongspec.TraditionalCompatible, kongspec.Expressions, kongspec.Traditional)
	cmd.Flags().StringVar(&f.controllerName, "gateway-api-controller-name", stage.DefaultGatewayController,
		"controller `name` of the GatewayClasses to translate")
	cmd.Flags().Var(ObjectName(&f.gateway), "gateway-to-reconcile",
		"translate only this Gateway and its routes, beside the Ingresses unless its class is a managed one")
	cmd.Flags().Var(ObjectName(&f.ownership), "hostname-ownership", "ConfigMap whose ownership.yaml gives each namespace its hostnames")
	cmd.Flags().Var(ObjectName(&f.policy), "policy", "ConfigMap whose policy.yaml says what namespaces may and must do")
	cmd.Flags().StringSliceVar(&f.trusted, "trusted-namespaces", nil, "`namespaces` that the namespace boundary does not limit, or '*' for all")
	cmd.Flags().StringVar(&f.clusterDomain, "cluster-domain", "", "DNS `domain` to append to NAME.NAMESPACE.svc where a Service is used in place of its pods")
	cmd.Flags().BoolVar(&f.drain, "enable-drain-support", false, "keep a terminating pod that still serves as a target of weight 0")
	registerOperatorFlags(cmd, &f.operator)
}

// Options checks the flags.
func (f *Translation) Options() (translator.Options, error) {
	if f.ingressClass == "" {
		return translator.Options{}, errors.New("--ingress-class must not be empty")
	}
	if f.controllerName == "" {
		return translator.Options{}, errors.New("--gateway-api-controller-name must not be empty")
	}
	if f.clusterDomain != "" && !kongspec.IsHostname("svc."+f.clusterDomain) {
		return translator.Options{}, fmt.Errorf("--cluster-domain: %q is not a DNS name such as cluster.local", f.clusterDomain)
	}
	trusted, err := stage.ParseTrust(f.trusted)
	if err != nil {
		return translator.Options{}, fmt.Errorf("--trusted-namespaces: %w", err)
	}
	return translator.Options{
		Trusted:           trusted,
		Drain:             f.drain,
		ClusterDomain:     f.clusterDomain,
		Target:            translator.Target{Kong: kongspec.Target{Edition: f.edition, Flavor: f.flavor}},
		GatewayController: f.controllerName,
		Gateway:           f.gateway,
		HostnameOwnership: f.ownership,
		Policy:            f.policy,
		IngressClass:      f.ingressClass,
		SkipUnresolved:    f.unresolved == "skip",
		Now:               time.Now(),
		Operator:          f.operator,
	}, nil
}

// KongHosts returns the hosts at which the flags say that Kong is.
func KongHosts(adminURLs []string, services ...types.NamespacedName) (hosts []string) {
	for _, address := range adminURLs {
		if parsed, err := url.Parse(address); err == nil && parsed.Hostname() != "" {
			hosts = append(hosts, parsed.Hostname())
		}
	}
	for _, service := range services {
		if service.Name != "" {
			hosts = append(hosts, service.Name+"."+service.Namespace+".svc")
		}
	}
	return hosts
}
