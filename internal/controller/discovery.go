package controller

import (
	"context"
	"net"
	"slices"
	"strconv"

	"github.com/samber/lo"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/kongrant/kongrant/internal/cluster"
	"github.com/kongrant/kongrant/internal/provision"
	"github.com/kongrant/kongrant/internal/store"
)

// address is where one node's Admin API is.
type address struct {
	url string
	// serverName is the name that a discovered pod's certificate must have, unless a flag says otherwise.
	serverName string
	// konnectToken is set if the node is a control plane in Konnect.
	konnectToken string
	// keys are set for the pod of a managed Gateway.
	keys provision.Keys
}

// discovers is true also with no shared Kong at all, for managed Gateways' pods are discovered.
func (c *Controller) discovers() bool {
	return c.options.AdminService.Name != "" || c.options.ManagedNamespace != "" && len(c.options.AdminURLs) == 0
}

// findNodes tells the loop which nodes there are, now and after each change.
func (c *Controller) findNodes(ctx context.Context) {
	announce := func(addresses []address) { c.post(ctx, func(l *loop) { l.shared.setNodes(ctx, addresses) }) }
	if c.options.Translation.Operator.Konnect {
		return // The loop finds it among the cluster's objects.
	}
	if c.options.AdminService.Name == "" {
		announce(lo.Map(c.options.AdminURLs, func(url string, _ int) address { return address{url: url} }))
		return
	}
	service := c.options.AdminService
	query := cluster.Query{Kind: store.EndpointSlices.Kind, Namespace: service.Namespace, Labels: discoveryv1.LabelServiceName + "=" + service.Name}
	c.client.Follow(ctx, query, func(entries []*store.Entry) {
		slices := lo.Map(entries, func(entry *store.Entry, _ int) *discoveryv1.EndpointSlice {
			return store.EndpointSlices.Item(entry).Value
		})
		addresses := adminAddresses(slices, c.options.AdminPorts, service.Name+"."+service.Namespace+".svc")
		if len(addresses) == 0 {
			c.log.Info("The admin Service has no pod with a port of these names", "service", service, "ports", c.options.AdminPorts)
		}
		announce(addresses)
	})
}

// adminAddresses has one address for each pod. It includes unready pods, because a Kong is not
// ready until it is configured.
func adminAddresses(endpointSlices []*discoveryv1.EndpointSlice, portNames []string, serviceHost string) (addresses []address) {
	pods := map[string]bool{}
	for _, slice := range endpointSlices {
		port, found := lo.Find(slice.Ports, func(port discoveryv1.EndpointPort) bool {
			return port.Port != nil && slices.Contains(portNames, lo.FromPtr(port.Name))
		})
		if !found {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			if lo.FromPtr(endpoint.Conditions.Terminating) || len(endpoint.Addresses) == 0 {
				continue
			}
			hostPort := net.JoinHostPort(endpoint.Addresses[0], strconv.Itoa(int(*port.Port)))
			// A pod with two address families is in two slices.
			pod := lo.CoalesceOrEmpty(lo.FromPtr(endpoint.TargetRef).Name, hostPort)
			if !pods[pod] {
				pods[pod] = true
				addresses = append(addresses, address{url: "https://" + hostPort, serverName: "pod." + serviceHost})
			}
		}
	}
	return addresses
}
