package kongrant_test

import (
	"fmt"
	"log"
	"strings"

	kongv1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/pkg/kongrant"
)

// A Service uses another namespace's plugin, first without a grant and then with one.
func Example() {
	objects := []runtime.Object{
		&kongv1.KongPlugin{ObjectMeta: metav1.ObjectMeta{Namespace: "platform", Name: "auth"}, PluginName: "key-auth"},
		&corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "api", Annotations: map[string]string{"konghq.com/plugins": "platform:auth"}},
			Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}},
		},
		&networkingv1.Ingress{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "api"},
			Spec: networkingv1.IngressSpec{
				IngressClassName: new("kong"),
				DefaultBackend: &networkingv1.IngressBackend{
					Service: &networkingv1.IngressServiceBackend{Name: "api", Port: networkingv1.ServiceBackendPort{Number: 80}},
				},
			},
		},
	}
	grant := &gatewayv1.ReferenceGrant{
		ObjectMeta: metav1.ObjectMeta{Namespace: "platform", Name: "shop"},
		Spec: gatewayv1.ReferenceGrantSpec{
			From: []gatewayv1.ReferenceGrantFrom{{Kind: "Service", Namespace: "shop"}},
			To:   []gatewayv1.ReferenceGrantTo{{Group: "configuration.konghq.com", Kind: "KongPlugin"}},
		},
	}

	for _, input := range [][]runtime.Object{objects, append(objects, grant)} {
		result, err := kongrant.Translate(input, kongrant.Options{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("errors:", result.HasErrors(), "key-auth:", strings.Contains(string(result.DBLess()), `"key-auth"`))
	}
	// Output:
	// errors: true key-auth: false
	// errors: false key-auth: true
}

func ExampleTranslateReader() {
	result, err := kongrant.TranslateReader(strings.NewReader(`
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata:
  name: alice
  annotations:
    kubernetes.io/ingress.class: kong
    konghq.com/plugins: shop:limit
username: alice
`), kongrant.Options{Namespace: "partners"})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range result.Findings {
		fmt.Printf("line %d: %s on %s %s/%s\n", f.Line, f.Reason, f.Kind, f.Namespace, f.Name)
	}
	// Output: line 8: RefNotPermitted on KongConsumer partners/alice
}
