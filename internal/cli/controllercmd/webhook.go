package controllercmd

import (
	"context"

	"github.com/kongrant/kongrant/internal/admission"
	"github.com/kongrant/kongrant/internal/controller"
)

// addWebhook has every replica answer admission reviews from its own view of the cluster.
func addWebhook(c *controller.Controller, options admission.ServerOptions, namespaces []string) error {
	if options.Listen == "off" || options.Listen == "" {
		return nil
	}
	return c.Add(func(ctx context.Context) error {
		return admission.Serve(ctx, options, func(read func(admission.Cluster)) {
			c.Read(func(view controller.View) {
				cluster := admission.Cluster{Objects: view.Objects, Result: view.Result, Options: view.Options, Namespaces: namespaces}
				if view.Kong != nil {
					cluster.Validate = view.Kong.ValidatePlugins
				}
				for _, share := range view.Shares() {
					cluster.Shares = append(cluster.Shares, admission.Share{Result: share.Result, Options: share.Options})
				}
				read(cluster)
			})
		})
	})
}
