package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
)

// workload is a container of a Deployment, a DaemonSet or a StatefulSet.
type workload struct {
	Ref store.Ref
	Env []corev1.EnvVar
	// EnvFrom may hold further variables.
	EnvFrom []corev1.EnvFromSource
}

func (w workload) variable(name string) (corev1.EnvVar, bool) {
	variable, _, found := lo.FindLastIndexOf(w.Env, func(v corev1.EnvVar) bool { return v.Name == name })
	return variable, found
}

// FindRouterFlavor reads router_flavor from the environment of the cluster's Kongs, and names one of them. If the
// controller of the ingress class has Kongs in its namespace, only those count. The error says why it cannot tell.
func FindRouterFlavor(ctx context.Context, config *rest.Config, ingressClass string) (kongspec.RouterFlavor, store.Ref, error) {
	all, err := listWorkloads(ctx, config)
	if err != nil {
		return "", store.Ref{}, err
	}
	var kongs []workload
	controllers := map[string]bool{}
	for _, w := range all {
		if slices.ContainsFunc(w.Env, func(v corev1.EnvVar) bool { return v.Name == "KONG_PROXY_LISTEN" || v.Name == "KONG_ROUTER_FLAVOR" }) {
			kongs = append(kongs, w)
		}
		if class, _ := w.variable("CONTROLLER_INGRESS_CLASS"); class.Value == ingressClass {
			controllers[w.Ref.Namespace] = true
		}
	}
	kongs = lo.CoalesceSliceOrEmpty(lo.Filter(kongs, func(w workload, _ int) bool { return controllers[w.Ref.Namespace] }), kongs)
	switch kongs = lo.UniqBy(kongs, workload.flavor); {
	case len(kongs) == 0:
		return "", store.Ref{}, errors.New("no Deployment, DaemonSet or StatefulSet has Kong's variables")
	case len(kongs) > 1:
		return "", store.Ref{}, fmt.Errorf("%s and %s differ in it", kongs[0].Ref, kongs[1].Ref)
	case kongs[0].flavor() == "":
		return "", store.Ref{}, fmt.Errorf("%s gives KONG_ROUTER_FLAVOR no plain value", kongs[0].Ref)
	}
	return kongs[0].flavor(), kongs[0].Ref, nil
}

// flavor is "" if the container's spec does not tell.
func (w workload) flavor() kongspec.RouterFlavor {
	variable, isSet := w.variable("KONG_ROUTER_FLAVOR")
	switch flavor := kongspec.RouterFlavor(variable.Value); {
	case !isSet && len(w.EnvFrom) == 0:
		return kongspec.TraditionalCompatible
	case flavor == kongspec.Traditional || flavor == kongspec.TraditionalCompatible || flavor == kongspec.Expressions:
		return flavor
	}
	return ""
}

func listWorkloads(ctx context.Context, config *rest.Config) (all []workload, err error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	for _, resource := range []string{"deployments", "daemonsets", "statefulsets"} {
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.Resource(appsv1.SchemeGroupVersion.WithResource(resource)).List(ctx, options)
		})
		err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			var object appsv1.Deployment // The three kinds have their pods' spec in the same place.
			err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.(*unstructured.Unstructured).Object, &object)
			for _, container := range object.Spec.Template.Spec.Containers {
				all = append(all, workload{store.Ref{Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}, container.Env, container.EnvFrom})
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", resource, err)
		}
	}
	return all, nil
}
