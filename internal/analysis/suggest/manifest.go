package suggest

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/grants"
)

// Manifest is a grant of either kind, as one applies it.
type Manifest struct {
	APIVersion string                       `json:"apiVersion"`
	Kind       string                       `json:"kind"`
	Metadata   metav1.ObjectMeta            `json:"metadata"`
	Spec       gatewayv1.ReferenceGrantSpec `json:"spec"`
}

func newGrant(holders []holder, targets []grants.To, existing existing) *Grant {
	kind, namespace := holders[0].kind, holders[0].namespace
	// Every release of Gateway API in use serves v1beta1; only the latest serve v1.
	version, core := "v1beta1", ""
	if kind == store.KongReferenceGrants.Kind {
		version, core = kind.Version, "core"
	}
	from := lo.Map(holders, func(h holder, _ int) grants.From { return h.from })
	// With its content in its name, two runs never give one name to different grants.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", from, targets))
	ref, notes := existing.place(kind.Ref(namespace, fmt.Sprintf("from-%s-%x", cmp.Or(from[0].Namespace, "cluster"), sum[:4])))
	return &Grant{ref: ref, Notes: notes, Manifest: Manifest{
		APIVersion: kind.Group + "/" + version, Kind: kind.Kind, Metadata: metav1.ObjectMeta{Namespace: namespace, Name: ref.Name},
		Spec: gatewayv1.ReferenceGrantSpec{
			From: lo.Map(from, func(f grants.From, _ int) gatewayv1.ReferenceGrantFrom {
				return gatewayv1.ReferenceGrantFrom{
					Group: gatewayv1.Group(cmp.Or(f.Group, core)), Kind: gatewayv1.Kind(f.Kind), Namespace: gatewayv1.Namespace(f.Namespace),
				}
			}),
			To: lo.Map(targets, func(t grants.To, _ int) gatewayv1.ReferenceGrantTo {
				return gatewayv1.ReferenceGrantTo{Group: gatewayv1.Group(cmp.Or(t.Group, core)), Kind: gatewayv1.Kind(t.Kind), Name: new(gatewayv1.ObjectName(t.Name))}
			}),
		},
	}}
}

// entry reads the manifest as the store would get it.
func (g *Grant) entry() *store.Entry {
	kind := lo.Ternary(g.ref.Kind == grants.KongReferenceGrant, store.KongReferenceGrants.Kind, store.ReferenceGrants.Kind)
	object, converter := kind.New(), runtime.DefaultUnstructuredConverter
	lo.Must0(converter.FromUnstructured(lo.Must(converter.ToUnstructured(&g.Manifest)), object)) // Both kinds have this shape.
	return kind.Entry(object, nil)
}
