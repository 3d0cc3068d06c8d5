package controllercmd

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kongrant/kongrant/internal/admission"
	"github.com/kongrant/kongrant/internal/cli/cliflags"
	"github.com/kongrant/kongrant/internal/cluster"
	"github.com/kongrant/kongrant/internal/controller"
	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/internal/version"
)

// controllerFlags have the names and defaults of Kong Ingress Controller's.
type controllerFlags struct {
	// direct holds what flags set without more ado.
	direct      controller.Options
	translation cliflags.Translation
	admin       cliflags.Admin
	webhook     admission.ServerOptions
	kic         kicFlags
	konnect     konnectFlags

	operatorKinds, toKonnect    bool
	kubeconfig, apiServer       string
	secretLabel, configMapLabel string
	debugHost                   string
	debugPort                   int
	metricsFilter               string
	logLevel, logFormat         string
	termDelay                   time.Duration
}

func (f *controllerFlags) register(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.direct
	f.translation.Register(cmd)
	f.admin.Register(cmd)
	cliflags.RegisterSettings(cmd, "")

	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default: as kubectl finds it, or the pod's own account)")
	flags.StringVar(&f.apiServer, "apiserver-host", "", "`URL` of the API server, in place of the kubeconfig's")
	flags.StringSliceVar(&o.Scope.Namespaces, "watch-namespace", nil, "`namespaces` to watch, besides that of --publish-service (default: all)")
	flags.BoolVar(&f.operatorKinds, "operator-kinds", false, "handle Kong Operator's kinds and write their status; --control-plane implies it")
	flags.BoolVar(&o.AllowUnsupportedGatewayAPI, "allow-unsupported-gateway-api", false, "start with any release of Gateway API's CRDs")
	flags.StringVar(&f.secretLabel, "secret-label-selector", "", "see only the Secrets that have this `label` set to true")
	flags.StringVar(&f.configMapLabel, "configmap-label-selector", "", "see only the ConfigMaps that have this `label` set to true")

	flags.Var(cliflags.ObjectName(&o.AdminService), "kong-admin-svc", "Service whose pods to configure, in place of --kong-admin-url")
	flags.StringSliceVar(&o.AdminPorts, "kong-admin-svc-port-names", []string{"admin-tls", "kong-admin-tls"}, "`names` of that Service's Admin API port")

	flags.BoolVar(&f.toKonnect, "sync-to-konnect", false, "write the entities of --control-plane to Konnect, in place of --kong-admin-url")
	flags.StringVar(&o.ManagedNamespace, "managed-gateways-namespace", "", "`namespace` in which to deploy a Kong for each managed Gateway (default: deploy none)")

	flags.StringVar(&o.ElectionLease.Name, "election-id", "5b374a9e.konghq.com", "`name` of the Lease that replicas compete for")
	flags.StringVar(&o.ElectionLease.Namespace, "election-namespace", "", "`namespace` of that Lease (default: $POD_NAMESPACE; with neither, no election)")
	flags.BoolVar(&o.WriteStatus, "update-status", true, "write the status of objects")
	flags.BoolVar(&o.WriteEvents, "emit-kubernetes-events", true, "write an Event for each error and warning")
	flags.IntVar(&o.WriteRate, "apiserver-qps", 100, "most status and Event writes per second")
	flags.IntVar(&o.WriteBurst, "apiserver-burst", 300, "most status and Event writes in one burst")
	flags.Var(cliflags.ObjectName(&o.PublishService), "publish-service", "Service whose addresses go into the status of Ingresses and Gateways")
	flags.StringSliceVar(&o.PublishAddresses, "publish-status-address", nil, "`addresses` to publish, in place of --publish-service")
	flags.Var(cliflags.ObjectName(&o.PublishUDPService), "publish-service-udp", "Service whose addresses go into the status of UDPIngresses and Gateways")
	flags.StringSliceVar(&o.PublishUDPAddresses, "publish-status-address-udp", nil, "`addresses` to publish, in place of --publish-service-udp")

	flags.StringVar(&o.ProbeAddress, "health-probe-bind-address", ":10254", "`address` of /healthz and /readyz")
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", ":10255", "`address` of /metrics, or 0 for none")
	cliflags.Choice(cmd, &f.metricsFilter, "metrics-access-filter", "", "serve /metrics to anyone, or to accounts that may get that path", "off", "rbac")
	flags.StringVar(&f.debugHost, "diagnostic-server-host", "127.0.0.1", "IP `address` for --dump-config and --profiling, or 0.0.0.0 for all")
	flags.IntVar(&f.debugPort, "diagnostic-server-port", 10256, "`port` for --dump-config and --profiling")
	flags.BoolVar(&o.DumpConfig, "dump-config", false, "serve the configuration, without secrets, at /debug/config/successful")
	flags.BoolVar(&o.Profiling, "profiling", false, "serve profiles at /debug/pprof/")
	cliflags.Choice(cmd, &f.logLevel, "log-level", "", "how much to log", "info", "error", "debug", "trace")
	cliflags.Choice(cmd, &f.logFormat, "log-format", "", "format of the log", "text", "json")
	flags.DurationVar(&f.termDelay, "term-delay", 0, "how long to go on working after SIGTERM or SIGINT")

	flags.StringVar(&f.webhook.Listen, "admission-webhook-listen", "off", "`address` of the admission webhook, or off")
	flags.StringVar(&f.webhook.Cert, "admission-webhook-cert", "", "the webhook's certificate, as `PEM`")
	flags.StringVar(&f.webhook.CertFile, "admission-webhook-cert-file", "", "`file` with the webhook's certificate (default /admission-webhook/tls.crt)")
	flags.StringVar(&f.webhook.Key, "admission-webhook-key", "", "the webhook's private key, as `PEM`")
	flags.StringVar(&f.webhook.KeyFile, "admission-webhook-key-file", "", "`file` with the webhook's private key (default /admission-webhook/tls.key)")

	f.konnect.register(flags)
	f.kic.register(flags)
}

func (f *controllerFlags) options(cmd *cobra.Command) (o controller.Options, err error) {
	o = f.direct
	if o.Translation, err = f.translation.Options(); err != nil {
		return o, err
	}
	if err := f.kic.apply(cmd.Flags(), &o); err != nil {
		return o, err
	}
	o.Translation.Operator.Ignore = !f.operatorKinds && o.Translation.Operator.ControlPlane.Name == ""
	o.Scope.Operator = !o.Translation.Operator.Ignore
	if o.AdminService.Name != "" && cmd.Flags().Changed("kong-admin-url") {
		return o, errors.New("give either --kong-admin-url or --kong-admin-svc, not both")
	}
	if o.Admin, err = f.admin.Options(); err != nil {
		return o, err
	}
	o.AdminURLs, o.MetricsByRBAC, o.Translation.ForeignCAs = f.admin.URLs, f.metricsFilter == "rbac", o.Admin.SkipCACertificates
	if f.toKonnect {
		if o.Translation.Operator.ControlPlane.Name == "" || o.AdminService.Name != "" || cmd.Flags().Changed("kong-admin-url") {
			return o, errors.New("--sync-to-konnect needs --control-plane, and excludes --kong-admin-url and --kong-admin-svc")
		}
		o.Translation.Operator.Konnect, o.AdminURLs = true, nil
	}
	if o.Konnect, err = f.konnect.options(o.Admin.FilterTags); err != nil {
		return o, err
	}
	for _, url := range o.AdminURLs {
		if _, err := adminapi.New(url, o.Admin); err != nil {
			return o, fmt.Errorf("--kong-admin-url: %w", err)
		}
	}
	o.Translation.KongHosts = cliflags.KongHosts(o.AdminURLs, o.AdminService, o.PublishService, o.PublishUDPService)
	if err := cmp.Or(checkRest(o), f.narrow(&o.Scope, o.Translation)); err != nil {
		return o, err
	}
	o.ElectionLease.Namespace = cmp.Or(o.ElectionLease.Namespace, os.Getenv("POD_NAMESPACE"))
	o.DebugAddress = net.JoinHostPort(f.debugHost, strconv.Itoa(f.debugPort))
	o.Cluster, err = f.connection()
	return o, err
}

func checkRest(o controller.Options) error {
	switch managed := o.ManagedNamespace != ""; {
	case managed && validation.IsDNS1123Label(o.ManagedNamespace) != nil:
		return fmt.Errorf("--managed-gateways-namespace: %q is not the name of a namespace", o.ManagedNamespace)
	case managed && (o.Translation.Gateway.Name != "" || o.Translation.Operator.ControlPlane.Name != ""):
		return errors.New("--managed-gateways-namespace cannot go with --gateway-to-reconcile or --control-plane")
	case managed && slices.Contains(o.Scope.Without, store.Gateways.Kind.Kind):
		return errors.New("--managed-gateways-namespace needs Gateway API, which another flag turns off")
	case o.WriteRate < 1 || o.WriteBurst < 1:
		return errors.New("--apiserver-qps and --apiserver-burst must be at least 1")
	}
	return nil
}

// narrow completes the scope from the flags that limit what is watched.
func (f *controllerFlags) narrow(scope *cluster.Scope, translation translator.Options) error {
	for i, namespace := range scope.Namespaces {
		if scope.Namespaces[i] = strings.TrimSpace(namespace); validation.IsDNS1123Label(scope.Namespaces[i]) != nil {
			return fmt.Errorf("--watch-namespace: %q is not the name of a namespace", namespace)
		}
	}
	scope.Labels = map[*store.Kind]string{}
	for kind, label := range map[*store.Kind]string{store.Secrets.Kind: f.secretLabel, store.ConfigMaps.Kind: f.configMapLabel} {
		if label == "" {
			continue
		}
		selector, err := labels.ValidatedSelectorFromSet(labels.Set{label: "true"})
		if err != nil {
			return fmt.Errorf("--%s-label-selector: %q is not the name of a label", strings.ToLower(kind.Kind), label)
		}
		scope.Labels[kind] = selector.String()
	}
	for _, configMap := range translation.SettingsMaps() {
		if len(scope.Namespaces) > 0 && !slices.Contains(scope.Namespaces, configMap.Namespace) {
			return fmt.Errorf("%s is in namespace %s, which --watch-namespace leaves out", configMap, configMap.Namespace)
		}
	}
	// Gateways are usually beside the proxy's Service, so Kong Ingress Controller watches that namespace unasked.
	if namespace := f.direct.PublishService.Namespace; namespace != "" && len(scope.Namespaces) > 0 && !slices.Contains(scope.Namespaces, namespace) {
		scope.Namespaces, scope.OptionalNamespace = append(scope.Namespaces, namespace), namespace
	}
	return nil
}

func (f *controllerFlags) connection() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	overrides := &clientcmd.ConfigOverrides{}
	overrides.ClusterInfo.Server = f.apiServer
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("there is no cluster to watch: give --kubeconfig, or run in a pod")
	} else if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config.UserAgent = "kongrant/" + version.String()
	return config, nil
}

// setFromEnvironment gives each flag that the command line left out the value of its variable.
func setFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "CONTROLLER_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !flag.Changed {
			// Not flags.Set, whose error would quote a token.
			if problem := flag.Value.Set(value); problem != nil {
				err = errors.Join(err, fmt.Errorf("variable %s: %w", name, problem))
			}
			flag.Changed = true
		}
	})
	return err
}
