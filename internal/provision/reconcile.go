package provision

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	fieldOwner = "kongrant"

	firstRetry     = 200 * time.Millisecond
	longestRetry   = 30 * time.Second
	reconcileLimit = time.Minute
)

var errAddressTaken = errors.New("another Gateway has it")

// reconcile brings the objects of one Kong in line with its Gateway's wish.
func (p *Provisioner) reconcile(ctx context.Context, name string) (_ reconcile.Result, err error) {
	var wanted wish
	var exists, known bool
	p.change(func() { wanted, exists = p.wishes[name]; known = p.wishes != nil })
	if !known || !p.options.Leads() || exists && !wanted.planned {
		return reconcile.Result{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, reconcileLimit)
	defer cancel()
	if wanted.kong == nil {
		err = p.remove(ctx, name)
	} else if wanted.kong.Problem == nil {
		err = p.deploy(ctx, deployment{wanted.kong, wanted.gateway, client.ObjectKey{Namespace: p.options.Namespace, Name: name}})
	}
	p.change(func() {
		if now, exists := p.wishes[name]; exists && now.kong == wanted.kong {
			now.failure = err
			p.wishes[name] = now
			p.toObserve.Add(name)
		}
	})
	return reconcile.Result{}, err
}

func (p *Provisioner) remove(ctx context.Context, name string) error {
	objects, err := p.cached(ctx, client.MatchingLabels{kongLabel: name})
	if err != nil {
		return err
	}
	for _, object := range objects {
		gateway := object.GetAnnotations()[gatewayAnnotation]
		if namespace, _, _ := strings.Cut(gateway, "/"); !p.options.Watches(namespace) || object.GetDeletionTimestamp() != nil {
			continue
		}
		logr.FromContextOrDiscard(ctx).V(1).Info("Deleting an object of a Kong that is no longer wanted", "name", object.GetName(), "gateway", gateway)
		if err := p.client.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func (p *Provisioner) deploy(ctx context.Context, d deployment) error {
	if err := p.checkAddresses(ctx, d); err != nil {
		return err
	}
	keys, err := p.keysFor(ctx, d)
	if err != nil {
		return err
	}
	present := &appsv1.Deployment{}
	if err := p.get(ctx, d.key, present); client.IgnoreNotFound(err) != nil {
		return err
	}
	// The policy comes before the pods that it guards. If the pods are refused, the Service keeps their old ports.
	for _, object := range []client.Object{d.secret(keys), d.networkPolicy(), d.pods(keys), d.adminService(), d.proxyService(), d.disruptionBudget()} {
		if err := p.apply(ctx, object); err != nil {
			return err
		}
		if _, isPods := object.(*appsv1.Deployment); isPods {
			if err := p.scale(ctx, d, present); err != nil {
				return err
			}
		}
	}
	return nil
}

// get asks the API server for what the cache lacks, which may be new or have lost its labels.
func (p *Provisioner) get(ctx context.Context, key client.ObjectKey, object client.Object) error {
	if err := p.cache.Get(ctx, key, object); !apierrors.IsNotFound(err) {
		return err
	}
	return p.client.Get(ctx, key, object)
}

func (p *Provisioner) apply(ctx context.Context, object client.Object) error {
	kind, err := p.client.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	delete(fields, "status")
	return p.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(&unstructured.Unstructured{Object: fields}), client.ForceOwnership)
}

// scale is no part of the apply: a field that is no longer applied falls back to its default, and the pods to one.
func (p *Provisioner) scale(ctx context.Context, d deployment, before *appsv1.Deployment) error {
	replicas := d.Parameters.Replicas
	if replicas == nil && before.Spec.Replicas == nil {
		replicas = new(int32(firstReplicas))
	}
	if replicas == nil || before.Spec.Replicas != nil && *before.Spec.Replicas == *replicas {
		return nil
	}
	patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, *replicas)
	return p.client.Patch(ctx, &appsv1.Deployment{ObjectMeta: d.metadata(d.key.Name)}, client.RawPatch(types.MergePatchType, patch))
}

// checkAddresses leaves an address to the Gateway that has it, so that none can draw off another's traffic.
func (p *Provisioner) checkAddresses(ctx context.Context, d deployment) error {
	if len(d.Addresses) == 0 {
		return nil
	}
	// The cache may lack the last apply.
	var services corev1.ServiceList
	if err := p.client.List(ctx, &services, client.InNamespace(d.key.Namespace)); err != nil {
		return err
	}
	for _, service := range services.Items {
		held := slices.Concat(service.Spec.ExternalIPs, service.Spec.ClusterIPs, []string{service.Spec.LoadBalancerIP})
		for _, point := range service.Status.LoadBalancer.Ingress {
			held = append(held, point.IP)
		}
		for _, text := range held {
			if address, _ := netip.ParseAddr(text); service.Name != d.key.Name && slices.Contains(d.Addresses, address) {
				return fmt.Errorf("address %s cannot be used: %w", address, errAddressTaken)
			}
		}
	}
	return nil
}
