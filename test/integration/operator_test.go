package integration

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kongrant/kongrant/internal/store"
)

func kindNamed(name string) *store.Kind {
	return lo.Must(lo.Find(store.Kinds(), func(k *store.Kind) bool { return k.Kind == name }))
}

// declare writes an object whose name is given as namespace/name.
func declare(kind, name, body string) string {
	namespace, name, _ := strings.Cut(name, "/")
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {namespace: %q, name: %s}\n%s", kindNamed(kind).GroupVersion(), kind, namespace, name, body)
}

// platformGrant opens a kind in $platform to a kind in $shop, or to a cluster-scoped one.
func platformGrant(from, to string) string {
	group := func(kind string) string { return lo.CoalesceOrEmpty(kindNamed(kind).Group, "core") }
	return declare("KongReferenceGrant", "$platform/"+strings.ToLower(from+"-"+to),
		fmt.Sprintf("spec: {from: [{group: %s, kind: %s, namespace: %q}], to: [{group: %s, kind: %s}]}",
			group(from), from, lo.Ternary(kindNamed(from).Namespaced, "$shop", ""), group(to), to))
}

const (
	controlPlaneKind = "KonnectGatewayControlPlane"
	authKind         = "KonnectAPIAuthConfiguration"
	inControlPlane   = "controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: $platform}}"
)

var controlPlane = []string{
	declare(authKind, "$platform/login", "spec: {type: token, token: kpat_test, serverURL: konnect.test}"),
	declare(controlPlaneKind, "$platform/main", "spec: {createControlPlaneRequest: {name: main}, konnect: {authRef: {name: login}}}"),
}

// crossing is an object in $shop that refers to one in $platform.
type crossing struct {
	kind, name, spec, target string
	// denied and granted hold the conditions that it must have, as Type=Status/Reason.
	denied, granted string
	// shows is in the gateway's configuration while the reference is granted.
	shows string
}

const (
	refsDenied  = "ResolvedRefs=False/RefNotPermitted Programmed=False/ConditionWithStatusFalseExists"
	refsGranted = "ResolvedRefs=True/ResolvedRefs Programmed=True/Programmed"
)

var crossings = []crossing{
	{
		"KongService", "orders", "host: orders.test, " + inControlPlane,
		controlPlaneKind, refsDenied, refsGranted + " ControlPlaneRefValid=True/Valid", "orders.test",
	},
	{
		"KongCertificate", "dual",
		"type: secretRef, secretRef: {name: rsa, namespace: $platform}, secretRefAlt: {name: ecdsa, namespace: $platform}, " + inControlPlane,
		"Secret", refsDenied, refsGranted + " SecretRefValid=True/Valid", "cert_alt",
	},
	{
		"KongRoute", "status", "hosts: [status.test], serviceRef: {type: namespacedRef, namespacedRef: {name: status, namespace: $platform}}",
		"KongService", refsDenied, refsGranted + " KongServiceRefValid=True/Valid", "status.test",
	},
	{
		"KongPluginBinding", "auth", "pluginRef: {name: auth, namespace: $platform}, scope: GlobalInControlPlane, " + inControlPlane,
		"KongPlugin", "PluginRefValid=False/RefNotPermitted Programmed=False/ConditionWithStatusFalseExists",
		"PluginRefValid=True/Valid Programmed=True/Programmed", keyAuth,
	},
	{
		"KongTarget", "one", `target: "192.0.2.9:80", upstreamRef: {name: pool, namespace: $platform}`,
		"KongUpstream", "KongUpstreamRefValid=False/RefNotPermitted", "KongUpstreamRefValid=True/Valid Programmed=True/Programmed", "192.0.2.9:80",
	},
}

func (c crossing) await(w *world, conditions string) {
	w.t.Helper()
	for condition := range strings.FieldsSeq(conditions) {
		conditionType, want, _ := strings.Cut(condition, "=")
		w.awaitCondition(c.kind, lo.Ternary(kindNamed(c.kind).Namespaced, "$shop", ""), c.name, conditionType, want)
	}
}

func (c crossing) manifest() string { return declare(c.kind, "$shop/"+c.name, "spec: {"+c.spec+"}") }

func (c crossing) grant() string { return platformGrant(c.kind, c.target) }

func forEach(list []crossing, one func(crossing) string) []string {
	return lo.Map(list, func(c crossing, _ int) string { return one(c) })
}

func TestGrantsDecideTheConditionsAndEntitiesOfAControlPlane(t *testing.T) {
	needsRole(t, "base", "namespaced")
	w := newWorld(t)
	w.apply(controlPlane...)
	w.apply(
		tlsSecret("rsa", lo.Must(rsa.GenerateKey(rand.Reader, 2048))), tlsSecret("ecdsa", lo.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))),
		plugin("$platform", "auth", "key-auth", "{}")+"\ntags: [shared]",
		declare("KongService", "$platform/status", "spec: {host: backend.test, adopt: {from: konnect, konnect: {id: x}}, "+inControlPlane+"}"),
		declare("KongUpstream", "$platform/pool", "spec: {name: pool, "+inControlPlane+"}"),
		platformGrant("KongCertificate", controlPlaneKind), platformGrant("KongPluginBinding", controlPlaneKind),
	)
	w.apply(forEach(crossings, crossing.grant)...)
	w.apply(forEach(crossings, crossing.manifest)...)
	_, kong := w.startWithFake("--control-plane=$platform/main", "--global-binding-namespaces=$shop")
	for range 2 {
		for _, c := range crossings {
			c.await(w, c.granted)
			awaitConfig(t, kong, c.shows)
		}
		w.delete(forEach(crossings, crossing.grant)...)
		for _, c := range crossings {
			c.await(w, c.denied)
			awaitConfig(t, kong, "!"+c.shows)
		}
		w.apply(forEach(crossings, crossing.grant)...)
	}
}

func TestOperatorKindsAreLeftAloneUntilTheControllerIsTold(t *testing.T) {
	needsRole(t, "base")
	w := newWorld(t)
	vault := crossing{
		kind: "KongVault", name: "$class", target: "KonnectConfigStore",
		spec: "backend: konnect, prefix: keys, configStoreRef: {kind: KonnectConfigStore, name: keys, namespace: $platform}, " + inControlPlane,
		// ResolvedRefs tells of the control plane only.
		denied: "ConfigStoreRefValid=False/RefNotPermitted ResolvedRefs=True/ResolvedRefs", granted: "ConfigStoreRefValid=False/NotProgrammed",
	}
	konnect := []crossing{
		vault,
		{
			kind: authKind, name: "login", target: "Secret", spec: "type: secretRef, secretRef: {name: token, namespace: $platform}, serverURL: konnect.test",
			denied: "ResolvedRefs=False/RefNotPermitted APIAuthValid=False/Invalid", granted: "ResolvedRefs=True/ResolvedRefs APIAuthValid=True/Valid",
		},
		{
			kind: controlPlaneKind, name: "own", target: authKind, spec: "konnect: {authRef: {name: login, namespace: $platform}}",
			denied: "APIAuthResolvedRef=False/RefNotPermitted", granted: "APIAuthResolvedRef=True/ResolvedRef",
		},
	}
	w.apply(controlPlane...)
	w.apply(forEach(konnect, crossing.manifest)...)
	w.apply(
		"{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: $platform, labels: {konghq.com/credential: konnect}}, stringData: {token: kpat_test}}",
		declare("KonnectConfigStore", "$platform/keys", "spec: {controlPlaneRef: {type: namespacedRef, namespacedRef: {name: main}}}"),
		declare("KongService", "$shop/local", "spec: {host: local.test}"), platformGrant("KongVault", controlPlaneKind),
		consumer("bystander", ""), credential("bystander", "b"),
	)

	untold, kong := w.startWithFake()
	w.awaitCondition("KongConsumer", "$partners", "bystander", "Programmed", "True/Programmed")
	untold.Stop(t)
	assert.NotContains(t, string(kong.Running()), "local.test")
	assert.Empty(t, w.condition(t, "KongService", "$shop", "local", "Programmed"))
	assert.Empty(t, w.condition(t, "KongVault", "", "$class", "Programmed"))

	_, kong = w.startWithFake("--operator-kinds")
	awaitConfig(t, kong, "local.test")
	w.awaitCondition("KongService", "$shop", "local", "Programmed", "True/Programmed")
	for _, c := range konnect {
		c.await(w, c.denied)
	}
	w.apply(forEach(konnect, crossing.grant)...)
	for _, c := range konnect {
		c.await(w, c.granted)
	}

	// Kong Operator gives the store its id.
	configStore := &unstructured.Unstructured{}
	configStore.SetGroupVersionKind(store.ConfigStores.GroupVersionKind)
	require.NoError(t, w.cluster.Client.Get(t.Context(), w.key("$platform", "keys"), configStore))
	require.NoError(t, w.cluster.Client.Status().Patch(t.Context(), configStore, client.RawPatch(types.MergePatchType, []byte(`{"status":{"id":"store-1"}}`))))
	vault.await(w, "ConfigStoreRefValid=True/Valid Programmed=False/NotSelected")
	awaitConfig(t, kong, "!store-1")
}

func tlsSecret(name string, key crypto.Signer) string {
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour)}
	text := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	return declare("Secret", "$platform/"+name, fmt.Sprintf("stringData: {tls.crt: %q, tls.key: %q}",
		text("CERTIFICATE", lo.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))),
		text("PRIVATE KEY", lo.Must(x509.MarshalPKCS8PrivateKey(key)))))
}
