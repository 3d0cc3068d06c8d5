package kongrant

import (
	"sync"

	kongv1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1"
	kongv1alpha1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1alpha1"
	kongv1beta1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1beta1"
	incubator "github.com/kong/kubernetes-configuration/v2/api/incubator/v1alpha1"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	gatewayv1alpha2 "sigs.k8s.io/gateway-api/apis/v1alpha2"
	gatewayv1alpha3 "sigs.k8s.io/gateway-api/apis/v1alpha3"
	gatewayv1beta1 "sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/kongrant/kongrant/pkg/apis"
)

// scheme tells the kinds of typed objects, which clients return with an empty TypeMeta.
var scheme = sync.OnceValue(func() runtime.ObjectTyper {
	s := schemes{runtime.NewScheme(), runtime.NewScheme()}
	builder := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme,
		kongv1.AddToScheme, kongv1beta1.AddToScheme, kongv1alpha1.AddToScheme, incubator.AddToScheme,
		gatewayv1.Install, gatewayv1beta1.Install, gatewayv1alpha2.Install, gatewayv1alpha3.Install,
	)
	lo.Must0(builder.AddToScheme(s.Scheme))
	lo.Must0(apis.AddToScheme(s.ours))
	return s
})

// schemes keeps our types apart from Kong's, because one scheme cannot hold two types for a kind.
type schemes struct {
	*runtime.Scheme
	ours *runtime.Scheme
}

func (s schemes) ObjectKinds(object runtime.Object) ([]schema.GroupVersionKind, bool, error) {
	if kinds, unversioned, err := s.ours.ObjectKinds(object); err == nil {
		return kinds, unversioned, nil
	}
	return s.Scheme.ObjectKinds(object)
}
