package kubelet

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"reflect"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type service struct {
	// slices holds those that have been written, by name. Each pod has its own, for its ports may differ from another's.
	slices map[string]*discoveryv1.EndpointSlice
	// assigned is the address of a load balancer that asks for none.
	assigned   netip.Addr
	forwarders map[socket]*forwarder
}

func (n *Node) syncServices(ctx context.Context) (err error) {
	var list corev1.ServiceList
	if err := n.client.List(ctx, &list, client.InNamespace(n.options.Namespace)); err != nil {
		return err
	}
	present := lo.KeyBy(list.Items, func(object corev1.Service) types.UID { return object.UID })
	for uid, object := range present {
		if n.services[uid] == nil && len(object.Spec.Selector) > 0 {
			n.services[uid] = &service{slices: map[string]*discoveryv1.EndpointSlice{}, forwarders: map[socket]*forwarder{}}
		}
	}
	for uid, s := range n.services {
		// The zero Service, of one that is gone, selects nothing and has no ports.
		object := present[uid]
		pods := lo.Filter(n.pods, func(p *pod, _ int) bool {
			return p.Pod.Namespace == object.Namespace && labels.SelectorFromSet(object.Spec.Selector).Matches(labels.Set(p.Pod.Labels))
		})
		failure := errors.Join(n.balance(ctx, s, &object, pods), n.writeSlices(ctx, s, &object, pods))
		if err = errors.Join(err, failure); object.UID == "" && failure == nil {
			delete(n.services, uid)
		}
	}
	return err
}

func (n *Node) writeSlices(ctx context.Context, s *service, object *corev1.Service, pods []*pod) error {
	wanted := lo.SliceToMap(pods, func(p *pod) (string, *discoveryv1.EndpointSlice) {
		slice := sliceFor(object, p)
		return slice.Name, slice
	})
	for name, slice := range wanted {
		var err error
		if s.slices[name] == nil {
			err = n.client.Create(ctx, slice.DeepCopy())
		} else if !reflect.DeepEqual(s.slices[name], slice) {
			err = n.client.Update(ctx, slice.DeepCopy())
		}
		if err != nil {
			return fmt.Errorf("write EndpointSlice %s: %w", name, err)
		}
		s.slices[name] = slice
	}
	for name, slice := range s.slices {
		if wanted[name] == nil {
			if err := n.client.Delete(ctx, slice); client.IgnoreNotFound(err) != nil {
				return err
			}
			delete(s.slices, name)
		}
	}
	return nil
}

func sliceFor(object *corev1.Service, p *pod) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: object.Namespace, Name: object.Name + "." + p.IP.String(),
			Labels: lo.Assign(object.Labels, map[string]string{discoveryv1.LabelServiceName: object.Name}),
		},
		// The API server takes a loopback address only as a domain name.
		AddressType: lo.Ternary(p.IP.IsLoopback(), discoveryv1.AddressTypeFQDN, discoveryv1.AddressTypeIPv4),
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{p.IP.String()}, Conditions: discoveryv1.EndpointConditions{Ready: new(lo.FromPtr(p.reported))}}},
	}
	for _, port := range object.Spec.Ports {
		if address, found := p.Address(port.TargetPort); found {
			slice.Ports = append(slice.Ports, discoveryv1.EndpointPort{
				Name: &port.Name, Protocol: &port.Protocol, AppProtocol: port.AppProtocol, Port: new(int32(address.Port())),
			})
		}
	}
	return slice
}

// balance gives a LoadBalancer Service its address, and forwards from there to the pods that are ready.
func (n *Node) balance(ctx context.Context, s *service, object *corev1.Service, pods []*pod) (err error) {
	if !s.assigned.IsValid() {
		s.assigned = n.nextLoopback()
	}
	address := s.assigned
	if asked := object.Spec.LoadBalancerIP; asked != "" {
		address, _ = netip.ParseAddr(asked)
	}
	isServed := object.Spec.Type == corev1.ServiceTypeLoadBalancer && address.IsLoopback()
	backends := map[socket][]netip.AddrPort{}
	for _, port := range lo.Ternary(isServed && n.options.Forward, object.Spec.Ports, nil) {
		at := socket{netip.AddrPortFrom(address, uint16(port.Port)), port.Protocol == corev1.ProtocolUDP} //nolint:gosec // The API server has checked it.
		backends[at] = lo.FilterMap(pods, func(p *pod, _ int) (netip.AddrPort, bool) {
			target, found := p.Address(port.TargetPort)
			return target, found && lo.FromPtr(p.reported)
		})
	}
	if err := s.forward(ctx, backends); err != nil {
		return err
	}
	if !isServed || lo.FirstOrEmpty(object.Status.LoadBalancer.Ingress).IP == address.String() {
		return nil
	}
	object.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address.String()}}
	return n.client.Status().Update(ctx, object)
}
