package cli

import (
	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
)

// translateShares returns the share of each managed Gateway, unless the options name one Gateway.
func (in input) translateShares(cmd *cobra.Command, shared *translated, options translator.Options) ([]*translator.Result, error) {
	if options.Gateway.Name != "" || shared.Unfit != nil {
		return nil, nil
	}
	return lo.MapErr(shared.Managed.Gateways, func(gateway *store.Entry, _ int) (*translator.Result, error) {
		options.Gateway = types.NamespacedName{Namespace: gateway.Namespace, Name: gateway.Name}
		share, err := in.translateQuietly(cmd, options)
		if err != nil {
			return nil, err
		}
		return share.Result, nil
	})
}

// noteManagedGateways keeps an answer about the shared Kong from passing for one about every Kong.
func noteManagedGateways(cmd *cobra.Command, results ...*translated) {
	for _, result := range results {
		if gateways := result.Managed.Gateways; len(gateways) > 0 && !result.OwnGateway {
			note(cmd, "this leaves out the Kongs of managed Gateways; see one with --gateway-to-reconcile=%s/%s", gateways[0].Namespace, gateways[0].Name)
			return
		}
	}
}
