package conformance

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"testing"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kongrant/kongrant/test/testenv"
)

// node stands in for the kubelet and for the controllers of Deployments and EndpointSlices. Each
// Deployment gets one pod.
type node struct {
	t      *testing.T
	client client.Client
	// echo is the program that pods run, or "" for none.
	echo string

	lastIP netip.Addr
	// pods is keyed by Deployment, and slices by Service.
	pods   map[types.UID]*pod
	slices map[types.UID]*discoveryv1.EndpointSlice
}

type pod struct {
	*corev1.Pod
	stop context.CancelFunc
}

func newNode(t *testing.T, cluster *testenv.Cluster, echo string) *node {
	return &node{
		t: t, client: cluster.Client, echo: echo, lastIP: netip.MustParseAddr("192.0.2.1"),
		pods: map[types.UID]*pod{}, slices: map[types.UID]*discoveryv1.EndpointSlice{},
	}
}

func (n *node) sync(ctx context.Context) error {
	return errors.Join(n.syncPods(ctx), n.syncSlices(ctx))
}

func (n *node) syncPods(ctx context.Context) (err error) {
	var deployments appsv1.DeploymentList
	if err := n.client.List(ctx, &deployments); err != nil {
		return err
	}
	for uid, pod := range n.pods {
		if !slices.ContainsFunc(deployments.Items, func(d appsv1.Deployment) bool { return d.UID == uid }) {
			pod.stop()
			delete(n.pods, uid)
			err = errors.Join(err, n.client.Delete(ctx, pod.Pod, client.GracePeriodSeconds(0)))
		}
	}
	for _, deployment := range deployments.Items {
		if n.pods[deployment.UID] == nil {
			// As in a cluster, a pod waits for the Secrets that it mounts.
			err = errors.Join(err, client.IgnoreNotFound(n.startPod(ctx, deployment)))
		}
	}
	return err
}

func (n *node) startPod(ctx context.Context, deployment appsv1.Deployment) error {
	object := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	// The suite finds a Deployment's name by dropping the last two parts of its pod's.
	object.Namespace, object.Name, object.Spec.NodeName = deployment.Namespace, deployment.Name+"-0-0", "node"
	env, err := n.environment(ctx, object)
	if err != nil {
		return err
	}
	if err := n.client.Create(ctx, object); err != nil {
		return err
	}
	n.lastIP = n.lastIP.Next()
	running, stop := context.WithCancel(ctx)
	n.pods[deployment.UID] = &pod{object, stop}
	if err := n.runContainer(running, object.Spec.Containers[0], env, n.lastIP); err != nil {
		return err
	}
	object.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, PodIP: n.lastIP.String(), PodIPs: []corev1.PodIP{{IP: n.lastIP.String()}},
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
	}
	return n.client.Status().Update(ctx, object)
}

func (n *node) syncSlices(ctx context.Context) error {
	var services corev1.ServiceList
	if err := n.client.List(ctx, &services); err != nil {
		return err
	}
	wanted := map[types.UID]*discoveryv1.EndpointSlice{}
	for _, service := range services.Items {
		if len(service.Spec.Selector) > 0 {
			wanted[service.UID] = n.sliceFor(service)
		}
	}
	for uid, slice := range n.slices {
		if !reflect.DeepEqual(slice, wanted[uid]) {
			if err := n.client.Delete(ctx, slice); err != nil {
				return err
			}
			delete(n.slices, uid)
		}
	}
	for uid, slice := range wanted {
		if n.slices[uid] == nil {
			if err := n.client.Create(ctx, slice.DeepCopy()); err != nil {
				return fmt.Errorf("create EndpointSlice %s: %w", slice.Name, err)
			}
			n.slices[uid] = slice
		}
	}
	return nil
}

func (n *node) sliceFor(service corev1.Service) *discoveryv1.EndpointSlice {
	var addresses []string
	for _, pod := range n.pods {
		if pod.Namespace == service.Namespace && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
			addresses = append(addresses, pod.Status.PodIP)
		}
	}
	slices.Sort(addresses)
	return &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: service.Namespace, Name: service.Name, Labels: map[string]string{discoveryv1.LabelServiceName: service.Name}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints: lo.Map(addresses, func(address string, _ int) discoveryv1.Endpoint {
			return discoveryv1.Endpoint{Addresses: []string{address}}
		}),
		Ports: lo.Map(service.Spec.Ports, func(port corev1.ServicePort, _ int) discoveryv1.EndpointPort {
			return discoveryv1.EndpointPort{Name: &port.Name, Protocol: &port.Protocol, AppProtocol: port.AppProtocol, Port: &port.TargetPort.IntVal}
		}),
	}
}
