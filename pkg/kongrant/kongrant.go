// Package kongrant turns Kubernetes objects into Kong Gateway configuration, exactly as the kongrant
// command does. It needs no cluster and no Kong, and is safe for concurrent use.
package kongrant

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/kong/go-database-reconciler/pkg/file"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/repository"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// RouterFlavor is Kong's router_flavor setting.
type RouterFlavor = kongspec.RouterFlavor

// The router flavors.
const (
	TraditionalCompatible = kongspec.TraditionalCompatible
	Expressions           = kongspec.Expressions
	Traditional           = kongspec.Traditional
)

// Options adjust a translation. The zero value gives the command's defaults.
type Options struct {
	// Namespace is given to objects that name none. Empty means "default".
	Namespace string
	// IngressClass is the class to translate. Empty means "kong".
	IngressClass string
	// GatewayController is the controllerName of the GatewayClasses to translate. Empty means
	// "konghq.com/kic-gateway-controller".
	GatewayController string
	// Gateway, if set, is the only Gateway to translate.
	Gateway types.NamespacedName
	// HostnameOwnership, if set, names the ConfigMap that gives each namespace its hostnames.
	HostnameOwnership types.NamespacedName
	// Policy, if set, names the ConfigMap whose policy.yaml says what namespaces may and must do.
	Policy types.NamespacedName
	// TrustedNamespaces are not limited by the namespace boundary. "*" is all of them.
	TrustedNamespaces []string
	// ClusterDomain, if set, follows NAME.NAMESPACE.svc where a Service is used in place of its pods.
	ClusterDomain string
	// RouterFlavor is the gateway's. Empty means TraditionalCompatible.
	RouterFlavor RouterFlavor
	// Enterprise allows what only Kong Enterprise has, such as consumer groups.
	Enterprise bool
	// SkipUnresolvedPlugins serves a route without a plugin that is denied, missing or invalid,
	// instead of blocking the route.
	SkipUnresolvedPlugins bool
	// ControlPlane selects the entities of one KonnectGatewayControlPlane, and nothing else. By
	// default, the objects that belong to a control plane are checked and left out.
	ControlPlane types.NamespacedName
	// GlobalBindingNamespaces may bind a plugin to every request, with a KongPluginBinding.
	GlobalBindingNamespaces []string
	// Now is the time at which certificates must be valid. Zero means the present.
	Now time.Time
}

// Result is a translation. Its configuration is safe to use even if there are error findings: the
// routes that they concern are blocked.
type Result struct {
	// Findings says what is not in effect or perhaps not as meant, gravest first.
	Findings []findings.Finding
	// Skipped lists the paths in a folder that TranslateFiles passed over, such as Helm values.
	Skipped []string

	state *kongstate.KongState
}

// Translate translates typed or unstructured objects, and lists of them. It does not change them.
// An error means that the input as a whole is unusable; a fault in one object is a finding.
func Translate(objects []runtime.Object, options Options) (*Result, error) {
	entries, err := manifest.FromObjects(objects, scheme(), options.namespace(), translator.Preparer(options.RouterFlavor))
	if err != nil {
		return nil, err
	}
	translation, err := translate(store.New(entries...), options)
	if err != nil {
		return nil, err
	}
	return newResult(translation, nil)
}

// TranslateFiles translates the YAML and JSON manifests in files and folders.
func TranslateFiles(paths []string, options Options) (*Result, error) {
	return translateManifests(paths, nil, options)
}

// TranslateReader translates a stream of YAML or JSON manifests. Findings name it "<stdin>".
func TranslateReader(manifests io.Reader, options Options) (*Result, error) {
	return translateManifests([]string{manifest.Stdin}, manifests, options)
}

// HasErrors reports whether something that the objects declare is not in effect.
func (r *Result) HasErrors() bool { return findings.Any(r.Findings, findings.Error) }

// DBLess returns the JSON that a DB-less Kong takes at POST /config. It holds the values of Secrets.
func (r *Result) DBLess() []byte { return render.DBLess(r.state) }

// Deck returns the configuration as decK content. It holds the values of Secrets. Its select tag is
// the controller's default filter tag, so that decK deletes no entity of anyone else's.
func (r *Result) Deck() (*file.Content, error) {
	return render.Deck(r.state, []string{render.DefaultFilterTag})
}

func (o Options) namespace() string { return cmp.Or(o.Namespace, metav1.NamespaceDefault) }

func translateManifests(paths []string, stream io.Reader, options Options) (*Result, error) {
	input, err := repository.Read(repository.Request{
		Paths: paths, Stdin: stream, Namespace: options.namespace(), IngressClass: cmp.Or(options.IngressClass, stage.DefaultIngressClass),
		Observers: []manifest.Observer{translator.Preparer(options.RouterFlavor)},
	})
	if err != nil {
		return nil, err
	}
	whole, err := input.Whole()
	if err != nil {
		return nil, err
	}
	objects := store.New(whole.Entries()...)
	translation, err := translate(objects, options)
	if err != nil {
		return nil, err
	}
	if err := whole.Review(translation, objects, whole.Absences(false)); err != nil {
		return nil, err
	}
	whole.Locate(translation.Findings)
	return newResult(translation, lo.Map(input.Skipped, func(passed repository.Skipped, _ int) string { return passed.Path }))
}

func translate(objects *store.Store, options Options) (*translator.Result, error) {
	target := translator.Target{Kong: kongspec.Target{Edition: kongspec.Community, Flavor: options.RouterFlavor}}
	if options.Enterprise {
		target.Edition = kongspec.Enterprise
	}
	if options.Now.IsZero() {
		options.Now = time.Now()
	}
	trusted, err := stage.ParseTrust(options.TrustedNamespaces)
	if err != nil {
		return nil, fmt.Errorf("TrustedNamespaces: %w", err)
	}
	return translator.Translate(objects, translator.Options{
		Trusted:           trusted,
		Target:            target,
		GatewayController: options.GatewayController,
		Gateway:           options.Gateway,
		HostnameOwnership: options.HostnameOwnership,
		Policy:            options.Policy,
		ClusterDomain:     options.ClusterDomain,
		Offline:           true,
		IngressClass:      options.IngressClass,
		SkipUnresolved:    options.SkipUnresolvedPlugins,
		Now:               options.Now,
		Operator:          stage.OperatorOptions{ControlPlane: options.ControlPlane, GlobalBindingNamespaces: options.GlobalBindingNamespaces},
	}), nil
}

func newResult(result *translator.Result, skipped []string) (*Result, error) {
	if err := result.Check(); err != nil {
		return nil, err
	}
	return &Result{Findings: result.Findings, Skipped: skipped, state: result.State}, nil
}
