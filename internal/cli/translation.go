package cli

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

// translationFlags say how objects are translated.
type translationFlags struct {
	ingressClass  string
	unresolved    string
	clusterDomain string
	trusted       []string
	edition       kongspec.Edition
	flavor        kongspec.RouterFlavor

	controllerName             string
	gateway, ownership, policy types.NamespacedName
	operator                   stage.OperatorOptions
}

func (f *translationFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.ingressClass, "ingress-class", "kong", "`name` of the ingress class to translate")
	lo.Must0(cmd.RegisterFlagCompletionFunc("ingress-class", cobra.NoFileCompletions))
	choiceFlag(cmd, &f.unresolved, "unresolved-plugins", "", "block a route whose plugin does not resolve, or serve it without the plugin", "block", "skip")
	choiceFlag(cmd, &f.edition, "kong-edition", "", "edition of the gateway", kongspec.Community, kongspec.Enterprise)
	choiceFlag(cmd, &f.flavor, "router-flavor", "", "router_flavor of the gateway", kongspec.TraditionalCompatible, kongspec.Expressions, kongspec.Traditional)
	cmd.Flags().StringVar(&f.controllerName, "gateway-api-controller-name", stage.DefaultGatewayController,
		"controller `name` of the GatewayClasses to translate")
	cmd.Flags().Var(objectName{&f.gateway}, "gateway-to-reconcile", "translate only this Gateway and its routes, beside the Ingresses")
	cmd.Flags().Var(objectName{&f.ownership}, "hostname-ownership", "ConfigMap whose ownership.yaml gives each namespace its hostnames")
	cmd.Flags().Var(objectName{&f.policy}, "policy", "ConfigMap whose policy.yaml says what namespaces may and must do")
	cmd.Flags().StringSliceVar(&f.trusted, "trusted-namespaces", nil, "`namespaces` that the namespace boundary does not limit, or '*' for all")
	cmd.Flags().StringVar(&f.clusterDomain, "cluster-domain", "", "DNS `domain` to append to NAME.NAMESPACE.svc where a Service is used in place of its pods")
	registerOperatorFlags(cmd, &f.operator)
}

func (f *translationFlags) options() (translator.Options, error) {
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

// kongHosts returns the hosts at which the flags say that Kong is.
func kongHosts(adminURLs []string, services ...types.NamespacedName) (hosts []string) {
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

// pipeline is the flags and the first step of every command that translates its input once.
type pipeline struct {
	input       inputFlags
	translation translationFlags
	schemas     schemaFile
}

func (p *pipeline) register(cmd *cobra.Command) {
	p.input.register(cmd)
	p.translation.register(cmd)
	p.schemas.register(cmd)
	registerSettings(cmd, defaultSettings)
}

// registerForReport is register for a command that writes no configuration, and so can do with part of the input.
func (p *pipeline) registerForReport(cmd *cobra.Command) {
	p.register(cmd)
	p.input.partial = true
}

func (p *pipeline) options(cmd *cobra.Command) (options translator.Options, err error) {
	if err := applySettings(cmd.Flags()); err != nil {
		return options, err
	}
	if options, err = p.translation.options(); err == nil {
		err = p.schemas.apply(cmd, &options)
	}
	return options, err
}

// load reads the input, for a command that translates it by itself.
func (p *pipeline) load(cmd *cobra.Command) (options translator.Options, source input, err error) {
	if options, err = p.options(cmd); err == nil {
		source, err = p.input.load(cmd, options.Target.Flavor)
	}
	return options, source, err
}

// run reads and translates the input.
func (p *pipeline) run(cmd *cobra.Command) (*translated, error) {
	options, source, err := p.load(cmd)
	if err != nil {
		return nil, err
	}
	return source.translate(cmd, options)
}
