package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/pkg/consts"

	"github.com/kongrant/kongrant/internal/store"
)

// The releases of Gateway API that are supported. BackendTLSPolicy has another form before the oldest, and a
// field of a later release than the newest would be ignored.
var oldestRelease, newestRelease = version.MajorMinor(1, 1), version.MajorMinor(1, 6)

// GatewayAPIRelease is the release of a cluster's Gateway API CRDs, such as "v1.3.0". It is empty if that is unknown.
type GatewayAPIRelease string

// Check returns an error for a release that is known and not supported.
func (r GatewayAPIRelease) Check() error {
	parsed, err := version.ParseGeneric(string(r))
	if r == "" || err == nil && parsed.AtLeast(oldestRelease) && parsed.LessThan(newestRelease.AddMinor(1)) {
		return nil
	}
	return fmt.Errorf("the cluster has the CRDs of Gateway API %s, and kongrant supports %s to %s", r, oldestRelease, newestRelease)
}

// MayListFeatures is false for the releases in which a GatewayClass may lack supportedFeatures, or have another type for it.
func (r GatewayAPIRelease) MayListFeatures() bool {
	parsed, err := version.ParseGeneric(string(r))
	return err != nil || parsed.AtLeast(version.MajorMinor(1, 4))
}

func gatewayClassCRD() Query {
	gvk := schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}
	query := Named(&store.Kind{GroupVersionKind: gvk, Versions: []string{gvk.Version}}, "", "gatewayclasses."+gatewayv1.GroupName)
	query.metadataOnly = true
	return query
}

func releaseOf(crds []*store.Entry) GatewayAPIRelease {
	if len(crds) == 0 {
		return ""
	}
	return GatewayAPIRelease(crds[0].Annotations()[consts.BundleVersionAnnotation])
}

// GatewayAPIRelease asks for the release once.
func (c *Client) GatewayAPIRelease(ctx context.Context) (GatewayAPIRelease, error) {
	crds, err := c.List(ctx, gatewayClassCRD())
	return releaseOf(crds), err
}

// FollowGatewayAPIRelease calls update with the release, and again when the CRDs change, until ctx ends.
func (c *Client) FollowGatewayAPIRelease(ctx context.Context, update func(GatewayAPIRelease)) {
	c.Follow(ctx, gatewayClassCRD(), func(crds []*store.Entry) { update(releaseOf(crds)) })
}

// List reads the objects of a query once. A kind that the cluster does not serve has none.
func (c *Client) List(ctx context.Context, query Query) (entries []*store.Entry, err error) {
	source, err := c.open(ctx, query)
	if errors.Is(err, errNotServed) {
		return nil, nil
	} else if err == nil {
		_, err = source.list(ctx, func(entry *store.Entry) { entries = append(entries, entry) })
	}
	return entries, err
}

// gatewayBody is a Gateway whose listeners always have supportedKinds. CRDs up to 1.4 refuse the whole status
// without it, and the Go type leaves an empty list out.
type gatewayBody struct{ *gatewayv1.Gateway }

func (g gatewayBody) MarshalJSON() ([]byte, error) {
	type listener struct {
		gatewayv1.ListenerStatus
		SupportedKinds []gatewayv1.RouteGroupKind `json:"supportedKinds"`
	}
	type status struct {
		gatewayv1.GatewayStatus
		Listeners []listener `json:"listeners,omitempty"`
	}
	body := struct {
		*gatewayv1.Gateway
		Status status `json:"status"`
	}{g.Gateway, status{GatewayStatus: g.Status}}
	for _, l := range g.Status.Listeners {
		body.Status.Listeners = append(body.Status.Listeners, listener{l, append([]gatewayv1.RouteGroupKind{}, l.SupportedKinds...)})
	}
	return json.Marshal(body)
}
