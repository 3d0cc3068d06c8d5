package manifest

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kongrant/kongrant/internal/store"
)

// Promise is a Secret or ConfigMap that will be in the cluster, with content that the files do not show.
type Promise struct {
	// Object has no namespace if it will be in any, and no name if that is encrypted.
	Object store.Ref
	// By says what provides it, as in "ExternalSecret shop/redis".
	By string
}

// IncompleteAnnotation marks a generated Secret or ConfigMap that lacks some of its content. Its
// value says what provides the whole.
const IncompleteAnnotation = "kongrant.io/incomplete"

// secretMakers has, for each kind whose controller writes Secrets, the fields that may name them. The
// first that is set counts. A path that passes through a list gives a name for each item.
var secretMakers = map[schema.GroupKind][]string{
	{Group: "cert-manager.io", Kind: "Certificate"}:                    {"spec.secretName"},
	{Group: "external-secrets.io", Kind: "ExternalSecret"}:             {"spec.target.name", "metadata.name"},
	clusterExternalSecret:                                              {"spec.externalSecretSpec.target.name", "spec.externalSecretName", "metadata.name"},
	{Group: "bitnami.com", Kind: "SealedSecret"}:                       {"metadata.name"},
	{Group: "isindir.github.com", Kind: "SopsSecret"}:                  {"spec.secretTemplates.name"},
	{Group: "secrets.hashicorp.com", Kind: "VaultStaticSecret"}:        {"spec.destination.name"},
	{Group: "secrets.hashicorp.com", Kind: "VaultDynamicSecret"}:       {"spec.destination.name"},
	{Group: "secrets.hashicorp.com", Kind: "VaultPKISecret"}:           {"spec.destination.name"},
	{Group: "secrets-store.csi.x-k8s.io", Kind: "SecretProviderClass"}: {"spec.secretObjects.secretName"},
	{Group: "onepassword.com", Kind: "OnePasswordItem"}:                {"metadata.name"},
}

var clusterExternalSecret = schema.GroupKind{Group: "external-secrets.io", Kind: "ClusterExternalSecret"}

// madeSecrets returns the Secrets that the controller of an object will write.
func madeSecrets(node *yaml.Node, kind schema.GroupKind, namespace string) (promises []Promise) {
	for _, path := range secretMakers[kind] {
		for _, name := range textsAt(node, path) {
			maker := store.Ref{Kind: kind.Kind, Name: textAt(node, "metadata.name")}
			if kind != clusterExternalSecret {
				maker.Namespace = cmp.Or(textAt(node, "metadata.namespace"), namespace)
			}
			if isCiphertext(name) {
				name = ""
			}
			promises = append(promises, Promise{store.Secrets.Ref(maker.Namespace, name), maker.String()})
		}
		if promises != nil {
			break
		}
	}
	return promises
}

// issuerAnnotations make cert-manager write the Secrets that an Ingress or a Gateway names.
var issuerAnnotations = []string{"cert-manager.io/issuer", "cert-manager.io/cluster-issuer", "kubernetes.io/tls-acme"}

// issuedSecrets returns the Secrets that cert-manager will write for an Ingress, a Gateway or a ListenerSet.
func issuedSecrets(node *yaml.Node, entry *store.Entry) (promises []Promise) {
	if entry.Type != store.Ingresses.Kind && entry.Type != store.Gateways.Kind && entry.Type != store.ListenerSets.Kind {
		return nil
	}
	asks := func(key string) bool { return entry.Annotations()[key] != "" && entry.Annotations()[key] != "false" }
	if !slices.ContainsFunc(issuerAnnotations, asks) {
		return nil
	}
	for _, name := range slices.Concat(textsAt(node, "spec.tls.secretName"), textsAt(node, "spec.listeners.tls.certificateRefs.name")) {
		promises = append(promises, Promise{store.Secrets.Ref(entry.Namespace, name), "cert-manager"})
	}
	return promises
}

// hiddenBy returns what provides the content of a Secret or ConfigMap that is not in it, or "".
func hiddenBy(node *yaml.Node, entry *store.Entry) string {
	switch {
	case entry.Type != store.Secrets.Kind && entry.Type != store.ConfigMaps.Kind:
		return ""
	case entry.Defect != nil && isEncrypted(node):
		return "a file encrypted with SOPS"
	}
	return entry.Annotations()[IncompleteAnnotation]
}

func isEncrypted(node *yaml.Node) bool { return isCiphertext(textAt(node, "sops.mac")) }

func isCiphertext(text string) bool { return strings.HasPrefix(text, "ENC[") }

// textsAt returns the strings at a path of dotted keys, from every item of the lists on its way.
func textsAt(node *yaml.Node, path string) (texts []string) {
	if target(node).Kind == yaml.SequenceNode {
		for _, item := range target(node).Content {
			texts = append(texts, textsAt(item, path)...)
		}
		return texts
	}
	key, rest, nested := strings.Cut(path, ".")
	switch m := named(members(nil, node), key); {
	case m.value != nil && nested:
		return textsAt(m.value, rest)
	case m.text() != "":
		return []string{m.text()}
	}
	return nil
}

func textAt(node *yaml.Node, path string) string { return cmp.Or(textsAt(node, path)...) }
