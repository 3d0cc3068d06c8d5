package cli

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/store"
)

// translateShares returns the share of each managed Gateway, unless the options name one Gateway.
func (in input) translateShares(cmd *cobra.Command, shared *translated, options translator.Options) ([]*translator.Result, error) {
	if options.Gateway.Name != "" || shared.Unfit != nil {
		return nil, nil
	}
	return lo.MapErr(managedGateways(shared), func(gateway types.NamespacedName, _ int) (*translator.Result, error) {
		options.Gateway = gateway
		share, err := in.translateQuietly(cmd, options)
		if err != nil {
			return nil, err
		}
		return share.Result, nil
	})
}

// noteManagedGateways keeps an answer about the shared Kong from passing for one about every Kong.
func noteManagedGateways(cmd *cobra.Command, result *translated) {
	if gateways := managedGateways(result); len(gateways) > 0 && !result.OwnGateway {
		note(cmd, "this leaves out the Kongs of managed Gateways; see one with --gateway-to-reconcile=%s", gateways[0])
	}
}

func managedGateways(sides ...*translated) []types.NamespacedName {
	return lo.Uniq(lo.FlatMap(sides, func(side *translated, _ int) []types.NamespacedName {
		return lo.Map(side.Managed.Gateways, func(gateway *store.Entry, _ int) types.NamespacedName {
			return types.NamespacedName{Namespace: gateway.Namespace, Name: gateway.Name}
		})
	}))
}

// otherKongs returns the managed Gateways of any side, unless the options select one Kong.
func otherKongs(options translator.Options, sides ...*translated) []types.NamespacedName {
	if options.Gateway.Name != "" || options.Operator.ControlPlane.Name != "" {
		return nil
	}
	return managedGateways(sides...)
}

// checkGatewayName keeps a misspelt managed Gateway from selecting the shared Kong, which has every team's secrets.
func checkGatewayName(options translator.Options, sides ...*translated) error {
	name, managed := options.Gateway, managedGateways(sides...)
	exists := func(side *translated) bool {
		return side.objects.Get(store.Gateways.Ref(name.Namespace, name.Name)) != nil
	}
	if name.Name == "" || len(managed) == 0 || slices.ContainsFunc(sides, exists) {
		return nil
	}
	return fmt.Errorf("--gateway-to-reconcile: there is no Gateway %s; the managed ones are %s",
		name, report.Some(lo.Map(managed, func(gateway types.NamespacedName, _ int) string { return gateway.String() })))
}
