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
	// direct holds what flags set without more ado.
	direct     translator.Options
	unresolved string
	trusted    []string
}

// Register adds the flags to a command.
func (f *Translation) Register(cmd *cobra.Command) {
	o := &f.direct
	cmd.Flags().StringVar(&o.IngressClass, "ingress-class", "kong", "`name` of the ingress class to translate")
	lo.Must0(cmd.RegisterFlagCompletionFunc("ingress-class", cobra.NoFileCompletions))
	Choice(cmd, &f.unresolved, "unresolved-plugins", "", "block a route whose plugin does not resolve, or serve it without the plugin", "block", "skip")
	Choice(cmd, &o.Edition, "kong-edition", "", "edition of the gateway", kongspec.Community, kongspec.Enterprise)
	Choice(cmd, &o.Flavor, "router-flavor", "", "router_flavor of the gateway", kongspec.TraditionalCompatible, kongspec.Expressions, kongspec.Traditional)
	cmd.Flags().StringVar(&o.GatewayController, "gateway-api-controller-name", stage.DefaultGatewayController,
		"controller `name` of the GatewayClasses to translate")
	cmd.Flags().Var(ObjectName(&o.Gateway), "gateway-to-reconcile",
		"translate only this Gateway and its routes, beside the Ingresses unless its class is a managed one")
	cmd.Flags().Var(ObjectName(&o.HostnameOwnership), "hostname-ownership", "ConfigMap whose ownership.yaml gives each namespace its hostnames")
	cmd.Flags().Var(ObjectName(&o.Policy), "policy", "ConfigMap whose policy.yaml says what namespaces may and must do")
	cmd.Flags().StringSliceVar(&f.trusted, "trusted-namespaces", nil, "`namespaces` that the namespace boundary does not limit, or '*' for all")
	cmd.Flags().StringVar(&o.ClusterDomain, "cluster-domain", "", "DNS `domain` to append to NAME.NAMESPACE.svc where a Service is used in place of its pods")
	cmd.Flags().BoolVar(&o.Drain, "enable-drain-support", false, "keep a terminating pod that still serves as a target of weight 0")
	cmd.Flags().BoolVar(&o.PrepareRollback, "prepare-rollback", false, "merge routes as Kong Ingress Controller has them, before going back to it")
	cmd.Flags().Var(ObjectName(&o.Operator.ControlPlane), "control-plane", "translate this KonnectGatewayControlPlane's entities, and nothing else")
	cmd.Flags().StringSliceVar(&o.Operator.GlobalBindingNamespaces, "global-binding-namespaces", nil,
		"`namespaces` whose KongPluginBindings may apply to every request of a self-managed gateway")
	lo.Must0(cmd.RegisterFlagCompletionFunc("control-plane", cobra.NoFileCompletions))
	lo.Must0(cmd.RegisterFlagCompletionFunc("global-binding-namespaces", cobra.NoFileCompletions))
}

// Options checks the flags.
func (f *Translation) Options() (o translator.Options, err error) {
	switch o = f.direct; {
	case o.IngressClass == "":
		return o, errors.New("--ingress-class must not be empty")
	case o.GatewayController == "":
		return o, errors.New("--gateway-api-controller-name must not be empty")
	case o.ClusterDomain != "" && !kongspec.IsHostname("svc."+o.ClusterDomain):
		return o, fmt.Errorf("--cluster-domain: %q is not a DNS name such as cluster.local", o.ClusterDomain)
	}
	if o.Trusted, err = stage.ParseTrust(f.trusted); err != nil {
		return o, fmt.Errorf("--trusted-namespaces: %w", err)
	}
	o.SkipUnresolved, o.Now = f.unresolved == "skip", time.Now()
	return o, nil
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
