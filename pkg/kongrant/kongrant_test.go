package kongrant_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	kongv1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1"
	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1beta1 "sigs.k8s.io/gateway-api/apis/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/kongrant"
)

const (
	consumer = `{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: alice, credentials: [key],
  metadata: {name: alice, annotations: {kubernetes.io/ingress.class: kong}}}`
	secret = `{apiVersion: v1, kind: Secret, metadata: {name: key, labels: {konghq.com/credential: key-auth}}, stringData: {key: k-123}}`
)

func parse[T any](text string) *T {
	object := new(T)
	lo.Must0(yaml.Unmarshal([]byte(text), object))
	return object
}

func TestEveryFormOfInputGivesTheSameBytes(t *testing.T) {
	folder := t.TempDir()
	lo.Must0(os.WriteFile(filepath.Join(folder, "a.yaml"), []byte(consumer+"\n---\n"+secret), 0o600))
	lo.Must0(os.WriteFile(filepath.Join(folder, "values.yaml"), []byte("a: 1"), 0o600))
	want := lo.Must(kongrant.TranslateFiles([]string{folder}, kongrant.Options{}))
	if deck := lo.Must(want.Deck()); len(deck.Consumers) != 1 || *deck.Consumers[0].KeyAuths[0].Key != "k-123" || len(want.Skipped) != 1 {
		t.Fatalf("got %+v, skipping %v", deck, want.Skipped)
	}

	bareConsumer, bareSecret := parse[kongv1.KongConsumer](consumer), parse[corev1.Secret](secret)
	bareConsumer.TypeMeta, bareSecret.TypeMeta = metav1.TypeMeta{}, metav1.TypeMeta{}
	for name, objects := range map[string][]runtime.Object{
		"typed":        {bareConsumer, bareSecret, &appsv1.Deployment{}},
		"typed lists":  {&kongv1.KongConsumerList{Items: []kongv1.KongConsumer{*bareConsumer}}, &corev1.SecretList{Items: []corev1.Secret{*bareSecret}}},
		"large list":   {bareConsumer, &corev1.SecretList{Items: slices.Repeat([]corev1.Secret{*bareSecret}, 2000)}},
		"unstructured": {parse[unstructured.Unstructured](consumer), parse[unstructured.Unstructured](secret), &corev1.ServiceList{}},
	} {
		before := lo.Map(objects, func(o runtime.Object, _ int) runtime.Object { return o.DeepCopyObject() })
		got, err := kongrant.Translate(objects, kongrant.Options{})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if string(got.DBLess()) != string(want.DBLess()) {
			t.Errorf("%s: got %s\nwant %s", name, got.DBLess(), want.DBLess())
		}
		if !reflect.DeepEqual(objects, before) {
			t.Errorf("%s: the objects were changed", name)
		}
	}
}

func TestFaultsInOneObjectAreFindings(t *testing.T) {
	for want, object := range map[string]runtime.Object{
		`did you mean "username"?`: parse[unstructured.Unstructured](strings.Replace(consumer, "username", "userName", 1)),
		"spec.to[0].name is empty": parse[gatewayv1beta1.ReferenceGrant](`{metadata: {name: g}, spec: {to: [{name: ""}]}}`),
	} {
		result := lo.Must(kongrant.Translate([]runtime.Object{object}, kongrant.Options{}))
		if !result.HasErrors() || !lo.ContainsBy(result.Findings, func(f findings.Finding) bool { return strings.Contains(f.Message, want) }) {
			t.Errorf("got %+v, want %q", result.Findings, want)
		}
	}
}

func TestUnusableObjects(t *testing.T) {
	deep, endless := parse[unstructured.Unstructured](secret), parse[unstructured.Unstructured](secret)
	deep.Object["a"], endless.Object["a"] = *parse[[]any](strings.Repeat("[", 200) + strings.Repeat("]", 200)), endless.Object
	for want, object := range map[string]runtime.Object{
		"objects[1]: the document is nested deeper":   deep,
		"cannot be written as JSON":                   endless,
		"objects[1]: the object is nil":               (*corev1.Secret)(nil),
		"set its apiVersion and kind":                 &unstructured.Unstructured{},
		"the Service has no metadata.name":            &corev1.Service{},
		"already defined, differently, at objects[0]": parse[corev1.Secret](strings.Replace(secret, "k-123", "k-456", 1)),
	} {
		_, err := kongrant.Translate([]runtime.Object{parse[corev1.Secret](secret), object}, kongrant.Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
