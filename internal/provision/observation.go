package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/dataplane/managed"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Observation is the state of a Gateway's Kong. Nobody may change it.
type Observation struct {
	// Service is empty while there is none.
	Service *corev1.Service
	// AdminSlices has the pods, which answer to Keys.
	AdminSlices []*discoveryv1.EndpointSlice
	Keys        Keys

	// ready holds the names of the ports that a ready pod has.
	ready map[string]bool
	// failure is why the objects could not be read or written.
	failure error
}

func (p *Provisioner) observeAll(ctx context.Context) {
	for {
		name, stopped := p.toObserve.Get()
		if stopped {
			return
		}
		var wanted wish
		var exists, synced bool
		var denial error
		p.change(func() { wanted, exists = p.wishes[name]; synced, denial = p.synced, p.denial })
		if exists && synced {
			p.options.Observe(ctx, wanted.gateway, p.observe(ctx, name, wanted.failure))
		} else if exists && denial != nil {
			p.options.Observe(ctx, wanted.gateway, Observation{Service: &corev1.Service{}, failure: denial})
		}
		p.toObserve.Done(name)
	}
}

func (p *Provisioner) observe(ctx context.Context, name string, failure error) Observation {
	key, secret, found := client.ObjectKey{Namespace: p.options.Namespace, Name: name}, &corev1.Secret{}, &discoveryv1.EndpointSliceList{}
	o := Observation{Service: &corev1.Service{}, ready: map[string]bool{}}
	o.failure = cmp.Or(failure, client.IgnoreNotFound(p.cache.Get(ctx, key, o.Service)), client.IgnoreNotFound(p.cache.Get(ctx, key, secret)),
		p.cache.List(ctx, found, client.MatchingLabels{kongLabel: name}))
	o.Keys = keysIn(secret)
	for _, slice := range found.Items {
		switch slice.Labels[discoveryv1.LabelServiceName] {
		case name + adminSuffix:
			if o.Keys.ClientKey != "" {
				o.AdminSlices = append(o.AdminSlices, &slice)
			}
		case name:
			anyReady := slices.ContainsFunc(slice.Endpoints, func(pod discoveryv1.Endpoint) bool { return lo.FromPtrOr(pod.Conditions.Ready, true) })
			for _, port := range slice.Ports {
				o.ready[lo.FromPtr(port.Name)] = o.ready[lo.FromPtr(port.Name)] || anyReady
			}
		}
	}
	return o
}

// Serves reports whether each of a Kong's ports leads to a ready pod. kong may be nil.
func (o Observation) Serves(kong *managed.Kong) bool {
	return kong != nil && lo.EveryBy(kong.Sockets, func(socket gatewayapi.Socket) bool { return o.ready[portName(socket)] })
}

// Verdict returns the reason and the message of the condition Programmed of a Gateway that is accepted and has those
// addresses. The reason is Programmed, even with a message, while pods that cannot be brought up to date go on serving.
func (o Observation) Verdict(kong *managed.Kong, addresses []string) (reason gatewayv1.GatewayConditionReason, message string) {
	switch problem := kong.Problem; {
	case problem != nil && problem.Reason == findings.AddressNotUsable:
		return gatewayv1.GatewayReasonAddressNotUsable, problem.Message
	case problem != nil && problem.Field != "":
		return gatewayv1.GatewayReasonInvalid, problem.Message
	case problem != nil:
		reason, message = gatewayv1.GatewayReasonInvalid, problem.Message
	case errors.Is(o.failure, errAddressTaken):
		return gatewayv1.GatewayReasonAddressNotUsable, o.failure.Error()
	case apierrors.IsForbidden(o.failure):
		reason, message = gatewayv1.GatewayReasonNoResources, "the controller may not deploy its Kong: "+o.failure.Error()
	case o.failure != nil:
		reason, message = gatewayv1.GatewayReasonNoResources, "its Kong cannot be deployed: "+o.failure.Error()
	}
	lack, lackMessage := o.lack(kong, addresses)
	switch {
	case lack == "" && reason == "":
		return gatewayv1.GatewayReasonProgrammed, ""
	case lack == "":
		return gatewayv1.GatewayReasonProgrammed, "its pods stay as they are, because " + message
	case reason == "":
		return lack, lackMessage
	}
	return reason, message
}

func (o Observation) lack(kong *managed.Kong, addresses []string) (gatewayv1.GatewayConditionReason, string) {
	for _, socket := range kong.Sockets {
		if !o.ready[portName(socket)] {
			return gatewayv1.GatewayReasonPending, fmt.Sprintf("no pod is ready on port %d", socket.Port)
		}
	}
	for _, wanted := range kong.Addresses {
		if !slices.Contains(addresses, wanted.String()) {
			return gatewayv1.GatewayReasonAddressNotAssigned, fmt.Sprintf("its Service has not been given the address %s", wanted)
		}
	}
	if len(addresses) == 0 {
		return gatewayv1.GatewayReasonAddressNotAssigned, "its Service has not been given an address"
	}
	return "", ""
}
