package conformance

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// buildEcho builds the program in the suite's image echo-basic.
func buildEcho(t *testing.T) string {
	program := filepath.Join(t.TempDir(), "echo-basic")
	output, err := exec.Command("go", "build", "-o", program, "sigs.k8s.io/gateway-api/conformance/echo-basic").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return program
}

// joinBridge runs the program $3 with the address $2, linked by the name $1 to the bridge of ./isolate.
const joinBridge = `
ip link add eth0 up type veth peer name "$1" netns "$PPID"
ip address add "$2/24" dev eth0
nsenter --net="/proc/$PPID/ns/net" ip link set "$1" up master pods
exec "$3"`

// runContainer runs the echo server in a network namespace of its own until ctx ends. Any other
// image runs nothing.
func (n *node) runContainer(ctx context.Context, container corev1.Container, env []string, ip netip.Addr) error {
	if n.echo == "" || !strings.Contains(container.Image, "/echo-basic:") {
		return nil
	}
	cmd := exec.CommandContext(ctx, "unshare", "--net", "sh", "-ec", joinBridge, "pod", fmt.Sprint("pod", ip.As4()[3]), ip.String(), n.echo)
	cmd.Env, cmd.Stderr = slices.Concat(env, []string{"PATH=" + os.Getenv("PATH")}), os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}

// environment returns the container's variables. Those that name a mounted file name a copy of it.
func (n *node) environment(ctx context.Context, pod *corev1.Pod) (env []string, err error) {
	files, err := n.mountedFiles(ctx, pod)
	if err != nil {
		return nil, err
	}
	fields := map[string]string{"metadata.name": pod.Name, "metadata.namespace": pod.Namespace}
	for _, variable := range pod.Spec.Containers[0].Env {
		value := variable.Value
		if variable.ValueFrom != nil {
			value = fields[variable.ValueFrom.FieldRef.FieldPath]
		} else if content, mounted := files[value]; mounted {
			value = filepath.Join(n.t.TempDir(), path.Base(value))
			if err := os.WriteFile(value, content, 0o600); err != nil {
				return nil, err
			}
		}
		env = append(env, variable.Name+"="+value)
	}
	return env, nil
}

// mountedFiles returns, by path, the content of what the container mounts from Secrets.
func (n *node) mountedFiles(ctx context.Context, pod *corev1.Pod) (map[string][]byte, error) {
	files := map[string][]byte{}
	volumes := lo.KeyBy(pod.Spec.Volumes, func(volume corev1.Volume) string { return volume.Name })
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		source := volumes[mount.Name].Secret
		if source == nil {
			continue
		}
		var secret corev1.Secret
		if err := n.client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: source.SecretName}, &secret); err != nil {
			return nil, err
		}
		for _, item := range source.Items {
			files[path.Join(mount.MountPath, item.Path)] = secret.Data[item.Key]
		}
	}
	return files, nil
}
