package kubelet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Container is what a Program is given.
type Container struct {
	corev1.Container
	Pod *corev1.Pod
	IP  netip.Addr
	// Root stands for "/". It has the volumes.
	Root string
	// Variables has the container's. Those that name a mounted file name it under Root.
	Variables map[string]string
	// Draining is closed when the pod has left its Services. The program should then finish its requests and return.
	Draining <-chan struct{}
}

// Address returns where a port of the container is, given by its number or its name, and whether there is such a port.
func (c Container) Address(port intstr.IntOrString) (netip.AddrPort, bool) {
	named, found := lo.Find(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == port.StrVal })
	if port.Type == intstr.Int {
		named.ContainerPort, found = port.IntVal, true
	}
	return netip.AddrPortFrom(c.IP, uint16(named.ContainerPort)), found //nolint:gosec // The API server has checked it.
}

type pod struct {
	Container
	deployment types.UID
	template   corev1.PodTemplateSpec
	ready      atomic.Bool
	// reported is the readiness in the pod's status, or nil.
	reported *bool
	drain    func()
}

// syncPods replaces a pod as a rolling update with no unavailable pod would.
func (n *Node) syncPods(ctx context.Context) (err error) {
	var deployments appsv1.DeploymentList
	if err := n.client.List(ctx, &deployments, client.InNamespace(n.options.Namespace)); err != nil {
		return err
	}
	var staying []*pod
	for _, deployment := range deployments.Items {
		if *deployment.Spec.Replicas == 0 {
			continue
		}
		own := lo.Filter(n.pods, func(p *pod, _ int) bool { return p.deployment == deployment.UID })
		current, exists := lo.Find(own, func(p *pod) bool { return reflect.DeepEqual(p.template, deployment.Spec.Template) })
		if !exists {
			// As in a cluster, a pod waits for the Secrets that it mounts.
			var failure error
			current, failure = n.startPod(ctx, deployment)
			err = errors.Join(err, client.IgnoreNotFound(failure))
		}
		if current != nil {
			staying = append(staying, current)
		}
		if current == nil || !lo.FromPtr(current.reported) {
			staying = append(staying, lo.Filter(own, func(p *pod, _ int) bool { return p != current && p.ready.Load() })...)
		}
	}
	for _, gone := range lo.Without(n.pods, staying...) {
		// Its Services must have dropped it first.
		time.AfterFunc(8*pollInterval, gone.drain)
		err = errors.Join(err, n.client.Delete(ctx, gone.Pod.DeepCopy(), client.GracePeriodSeconds(0)))
	}
	n.pods = staying
	for _, p := range n.pods {
		err = errors.Join(err, n.report(ctx, p))
	}
	return err
}

func (n *Node) report(ctx context.Context, p *pod) error {
	ready := p.ready.Load()
	if p.reported != nil && *p.reported == ready {
		return nil
	}
	status := fmt.Appendf(nil, `{"status":{"phase":"Running","podIP":%q,"conditions":[{"type":"Ready","status":%q}]}}`, p.IP, lo.Ternary(ready, "True", "False"))
	err := n.client.Status().Patch(ctx, p.Pod.DeepCopy(), client.RawPatch(types.MergePatchType, status))
	if err == nil {
		p.reported = &ready
	}
	return err
}

func (n *Node) startPod(ctx context.Context, deployment appsv1.Deployment) (p *pod, err error) {
	template := deployment.Spec.Template.DeepCopy()
	object := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	// Gateway API's suite finds a Deployment's name by dropping the last two parts of its pod's.
	object.Namespace, object.Name, object.Spec.NodeName = deployment.Namespace, fmt.Sprint(deployment.Name, "-", deployment.Generation, "-0"), "node"
	draining := make(chan struct{})
	p = &pod{
		Container:  Container{Container: object.Spec.Containers[0], Pod: object, Draining: draining},
		deployment: deployment.UID, template: deployment.Spec.Template, drain: func() { close(draining) },
	}
	// Unlike t.TempDir, this is short enough for Unix sockets and open to nginx's workers.
	if p.Root, err = os.MkdirTemp("/tmp", "pod"); err != nil {
		return nil, err
	}
	if err = errors.Join(os.Chmod(p.Root, 0o755), n.mount(ctx, p)); err == nil { //nolint:gosec // See above.
		err = n.client.Create(ctx, object)
	}
	if err != nil {
		_ = os.RemoveAll(p.Root)
		return nil, err
	}
	program := n.options.Other
	if p.Name == "kong" {
		program, p.IP = n.options.Kong, n.nextLoopback()
	} else {
		n.lastOther = n.lastOther.Next()
		p.IP = n.lastOther
	}
	n.work.Go(func() {
		defer os.RemoveAll(p.Root)
		if program == nil {
			p.ready.Store(true)
			return
		}
		running, stop := context.WithCancel(ctx)
		defer stop()
		n.work.Go(func() { p.probe(running) })
		if err := program(running, p.Container); err != nil && ctx.Err() == nil {
			n.t.Errorf("pod %s: %v", object.Name, err)
		}
	})
	return p, nil
}

// mount makes the volumes under Root, and fills in Variables.
func (n *Node) mount(ctx context.Context, p *pod) error {
	volumes := lo.KeyBy(p.Pod.Spec.Volumes, func(volume corev1.Volume) string { return volume.Name })
	for _, mount := range p.VolumeMounts {
		if err := os.MkdirAll(filepath.Join(p.Root, mount.MountPath), 0o755); err != nil { //nolint:gosec // As in a pod.
			return err
		}
		source, secret := volumes[mount.Name].Secret, &corev1.Secret{}
		if source == nil {
			continue
		}
		if err := n.client.Get(ctx, client.ObjectKey{Namespace: p.Pod.Namespace, Name: source.SecretName}, secret); err != nil {
			return err
		}
		for _, item := range source.Items {
			if err := os.WriteFile(filepath.Join(p.Root, mount.MountPath, item.Path), secret.Data[item.Key], 0o600); err != nil {
				return err
			}
		}
	}
	p.Variables = map[string]string{}
	fields := map[string]string{"metadata.name": p.Pod.Name, "metadata.namespace": p.Pod.Namespace}
	for _, variable := range p.Env {
		value := strings.ReplaceAll(variable.Value, "$$", "$")
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			value = fields[from.FieldRef.FieldPath]
		} else if slices.ContainsFunc(p.VolumeMounts, func(mount corev1.VolumeMount) bool { return strings.HasPrefix(value+"/", mount.MountPath+"/") }) {
			value = filepath.Join(p.Root, value)
		}
		p.Variables[variable.Name] = value
	}
	return nil
}

// probe follows the readiness probe, at a quicker pace, until the pod is ready.
func (p *pod) probe(ctx context.Context) {
	probe := lo.FromPtr(p.ReadinessProbe)
	for successes := int32(0); probe.HTTPGet != nil && p.IP.IsLoopback() && successes < probe.SuccessThreshold; successes++ {
		select {
		case <-ctx.Done():
			return
		case <-time.After(2 * pollInterval):
		}
		address, _ := p.Address(probe.HTTPGet.Port)
		response, err := (&http.Client{Timeout: time.Duration(probe.TimeoutSeconds) * time.Second}).Get("http://" + address.String() + probe.HTTPGet.Path)
		if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
			successes = -1
		}
	}
	p.ready.Store(true)
}
