package fleet

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/samber/lo"
	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/store"
)

// GatewayName returns the name of one of several Gateways in the platform's namespace.
func GatewayName(index int) string { return fmt.Sprint("gateway-", index) }

// OverGateways returns the objects of a fleet that has Ingresses, with HTTPRoutes in their place. Each of
// the Gateways takes an equal run of tenants. Their class, kong, is not among the objects.
func (f Fleet) OverGateways(gateways int) []store.Object {
	objects, asRoutes := f.Objects(), Fleet{Shape: HTTPRoutes}
	for i, object := range objects {
		if _, isIngress := object.(*networkingv1.Ingress); isIngress {
			tenant, app := numberIn(object.GetNamespace()), numberIn(object.GetName())
			route := asRoutes.Route(tenant, app, object.GetName()).(*gatewayv1.HTTPRoute) //nolint:forcetypeassert // It is that shape's kind.
			route.Spec.ParentRefs[0].Name = gatewayv1.ObjectName(GatewayName(tenant * gateways / f.Tenants))
			objects[i] = route
		}
	}
	for index := range gateways {
		objects = append(objects, gateway())
		objects[len(objects)-1].SetName(GatewayName(index))
	}
	return objects
}

func numberIn(name string) int {
	return lo.Must(strconv.Atoi(name[strings.LastIndexByte(name, '-')+1:]))
}
