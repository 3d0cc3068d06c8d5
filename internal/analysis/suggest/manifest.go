package suggest

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
		Spec: store.GrantSpec(from, targets, core),
	}}
}

// entry is the manifest as the store would get it.
func (g *Grant) entry() *store.Entry {
	return store.GrantEntry(store.KindOfRef(g.ref), g.Manifest.Metadata, g.Manifest.Spec)
}
