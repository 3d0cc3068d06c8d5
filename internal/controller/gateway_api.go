package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kongrant/kongrant/internal/cluster"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
)

// checkGatewayAPI refuses a release of Gateway API that is not supported, if a GatewayClass is ours: the CRDs
// may be there for another controller. A controller that is running is never stopped by new CRDs.
func (c *Controller) checkGatewayAPI(ctx context.Context) error {
	// An API server that is down must not keep the probes from starting.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	release, err := c.client.GatewayAPIRelease(ctx)
	if apierrors.IsForbidden(err) {
		c.log.Info("The role cannot list CustomResourceDefinitions, so the release of Gateway API is not checked")
		return nil
	}
	c.status.SetGatewayAPIRelease(release)
	if problem := release.Check(); problem != nil && !c.options.AllowUnsupportedGatewayAPI && c.hasGatewayClass(ctx) {
		return fmt.Errorf("%w; install one of those, or give --allow-unsupported-gateway-api", problem)
	}
	return c.Add(untilDone(func(ctx context.Context) { c.client.FollowGatewayAPIRelease(ctx, c.status.SetGatewayAPIRelease) }))
}

func (c *Controller) hasGatewayClass(ctx context.Context) bool {
	if slices.Contains(c.options.Scope.Without, store.Gateways.Kind.Kind) {
		return false
	}
	ours := []string{cmp.Or(c.options.Translation.GatewayController, stage.DefaultGatewayController)}
	if c.options.ManagedNamespace != "" {
		ours = append(ours, stage.ManagedGatewayController)
	}
	// Classes that cannot be listed are not served either.
	classes, _ := c.client.List(ctx, cluster.Query{Kind: store.GatewayClasses.Kind})
	return slices.ContainsFunc(classes, func(class *store.Entry) bool {
		return slices.Contains(ours, string(store.GatewayClasses.Item(class).Value.Spec.ControllerName))
	})
}
