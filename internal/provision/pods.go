package provision

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
)

// The pods are those of deploy/base/kong.yaml, which gives the reasons for their settings. A test holds the two together.
const (
	defaultImage = "kong:3.9"
	// firstReplicas is what a new Deployment gets if its class leaves the number open.
	firstReplicas = 2

	usualAdminPort, usualStatusPort = 8444, 8100
	statusPortName                  = "status"
	// keysAnnotation has the pods replaced when their keys are, since Kong reads those only as it starts.
	keysAnnotation = "kongrant.io/keys"
)

func (d deployment) pods(keys Keys) *appsv1.Deployment {
	parameters, selector := d.Parameters, &metav1.LabelSelector{MatchLabels: d.selector()}
	template := d.metadata("")
	template.Namespace = ""
	template.Annotations[keysAnnotation] = fmt.Sprintf("%.8x", sha256.Sum256([]byte(keys.ServerCert+keys.ClientCert)))
	spread := slices.Clone(parameters.TopologySpreadConstraints)
	if spread == nil {
		spread = []corev1.TopologySpreadConstraint{{TopologyKey: corev1.LabelHostname, MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway}}
	}
	for i := range spread {
		spread[i].LabelSelector = cmp.Or(spread[i].LabelSelector, selector)
	}
	fromSecret := func(name string, items ...corev1.KeyToPath) corev1.Volume {
		return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: d.key.Name, Items: items}}}
	}
	empty := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	return &appsv1.Deployment{ObjectMeta: d.metadata(d.key.Name), Spec: appsv1.DeploymentSpec{
		Selector: selector,
		// An old pod goes only when a new one is ready, which it is once it has the configuration.
		Strategy: appsv1.DeploymentStrategy{Type: appsv1.RollingUpdateDeploymentStrategyType, RollingUpdate: &appsv1.RollingUpdateDeployment{
			MaxUnavailable: new(intstr.FromInt32(0)), MaxSurge: new(intstr.FromString("25%")),
		}},
		Template: corev1.PodTemplateSpec{ObjectMeta: template, Spec: corev1.PodSpec{
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(1000)), RunAsGroup: new(int64(1000)),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
				// Kong listens on the listeners' own ports. The restricted Pod Security Standard allows this setting.
				Sysctls: []corev1.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: "0"}},
			},
			ImagePullSecrets: parameters.ImagePullSecrets, NodeSelector: parameters.NodeSelector, Tolerations: parameters.Tolerations,
			Affinity: parameters.Affinity, TopologySpreadConstraints: spread, PriorityClassName: parameters.PriorityClassName,
			Containers: []corev1.Container{d.container()},
			Volumes: []corev1.Volume{
				{Name: "prefix", VolumeSource: empty},
				{Name: "tmp", VolumeSource: empty},
				fromSecret("kong-admin", corev1.KeyToPath{Key: corev1.TLSCertKey, Path: "tls.crt"}, corev1.KeyToPath{Key: corev1.TLSPrivateKeyKey, Path: "tls.key"}),
				fromSecret("kong-admin-client", corev1.KeyToPath{Key: clientCertKey, Path: "tls.crt"}),
			},
		}},
	}}
}

func (d deployment) container() corev1.Container {
	status := d.freePort(usualStatusPort)
	admin := d.freePort(usualAdminPort, status)
	ports := lo.Map(d.Sockets, func(socket gatewayapi.Socket, _ int) corev1.ContainerPort {
		return corev1.ContainerPort{Name: portName(socket), ContainerPort: socket.Port, Protocol: transport(socket)}
	})
	get := func(path string) corev1.ProbeHandler {
		return corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString(statusPortName)}}
	}
	return corev1.Container{
		Name: "kong", Image: cmp.Or(d.Parameters.Image, defaultImage), Env: d.variables(admin, status),
		Ports: append(ports,
			corev1.ContainerPort{Name: AdminPortName, ContainerPort: admin, Protocol: corev1.ProtocolTCP},
			corev1.ContainerPort{Name: statusPortName, ContainerPort: status, Protocol: corev1.ProtocolTCP}),
		LivenessProbe:  &corev1.Probe{ProbeHandler: get("/status"), TimeoutSeconds: 10, FailureThreshold: 6},
		ReadinessProbe: &corev1.Probe{ProbeHandler: get("/status/ready"), PeriodSeconds: 5, TimeoutSeconds: 10, SuccessThreshold: 3},
		Lifecycle:      &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"kong", "quit", "--wait=15"}}}},
		Resources: lo.FromPtrOr(d.Parameters.Resources, corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("1Gi")},
			Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("4Gi")},
		}),
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
		VolumeMounts: []corev1.VolumeMount{
			{Name: "prefix", MountPath: "/kong_prefix"},
			{Name: "tmp", MountPath: "/tmp"},
			{Name: "kong-admin", MountPath: "/kong-admin", ReadOnly: true},
			{Name: "kong-admin-client", MountPath: "/kong-admin-client", ReadOnly: true},
		},
	}
}

// freePort returns the first port from one on that no listener has.
func (d deployment) freePort(port int32, taken ...int32) int32 {
	for slices.Contains(taken, port) || slices.ContainsFunc(d.Sockets, func(socket gatewayapi.Socket) bool { return socket.Port == port }) {
		port++
	}
	return port
}

// listenFlags has those of Kong's flags that each protocol needs. With http2, a plain port takes gRPC as well as HTTP/1.
var listenFlags = map[gatewayv1.ProtocolType]string{
	gatewayv1.HTTPProtocolType: " http2", gatewayv1.HTTPSProtocolType: " http2 ssl",
	gatewayv1.TLSProtocolType: " ssl", gatewayv1.UDPProtocolType: " udp reuseport",
}

func listen(port int32, flags string) string {
	return fmt.Sprintf("0.0.0.0:%[1]d%[2]s, [::]:%[1]d%[2]s", port, flags)
}

func (d deployment) variables(admin, status int32) []corev1.EnvVar {
	var proxy, stream []string
	for _, socket := range d.Sockets {
		address := listen(socket.Port, listenFlags[socket.Protocol])
		if socket.Protocol == gatewayv1.HTTPProtocolType || socket.Protocol == gatewayv1.HTTPSProtocolType {
			proxy = append(proxy, address)
		} else {
			stream = append(stream, address)
		}
	}
	own := d.Parameters.Variables()
	variables := slices.DeleteFunc([]corev1.EnvVar{
		{Name: "KONG_DATABASE", Value: "off"},
		{Name: "KONG_ROUTER_FLAVOR", Value: "expressions"},
		{Name: "KONG_ANONYMOUS_REPORTS", Value: "off"},
		{Name: "KONG_PREFIX", Value: "/kong_prefix"},
		{Name: "KONG_NGINX_WORKER_PROCESSES", Value: "2"},
		{Name: "KONG_PROXY_LISTEN", Value: cmp.Or(strings.Join(proxy, ", "), "off")},
		{Name: "KONG_STREAM_LISTEN", Value: cmp.Or(strings.Join(stream, ", "), "off")},
		{Name: "KONG_STATUS_LISTEN", Value: listen(status, "")},
		{Name: "KONG_ADMIN_LISTEN", Value: listen(admin, " ssl")},
		{Name: "KONG_ADMIN_GUI_LISTEN", Value: "off"},
		{Name: "KONG_ADMIN_SSL_CERT", Value: "/kong-admin/tls.crt"},
		{Name: "KONG_ADMIN_SSL_CERT_KEY", Value: "/kong-admin/tls.key"},
		{Name: "KONG_NGINX_ADMIN_SSL_VERIFY_CLIENT", Value: "on"},
		{Name: "KONG_NGINX_ADMIN_SSL_CLIENT_CERTIFICATE", Value: "/kong-admin-client/tls.crt"},
		{Name: "KONG_NGINX_ADMIN_CLIENT_MAX_BODY_SIZE", Value: "256m"},
		{Name: "KONG_PROXY_ACCESS_LOG", Value: "/dev/stdout"},
		{Name: "KONG_PROXY_ERROR_LOG", Value: "/dev/stderr"},
		{Name: "KONG_PROXY_STREAM_ACCESS_LOG", Value: "/dev/stdout basic"},
		{Name: "KONG_PROXY_STREAM_ERROR_LOG", Value: "/dev/stderr"},
		{Name: "KONG_ADMIN_ACCESS_LOG", Value: "off"},
		{Name: "KONG_ADMIN_ERROR_LOG", Value: "/dev/stderr"},
		{Name: "KONG_STATUS_ERROR_LOG", Value: "/dev/stderr"},
	}, func(variable corev1.EnvVar) bool {
		// The parameters cannot hold those that the controller relies on.
		return slices.ContainsFunc(own, func(other corev1.EnvVar) bool { return other.Name == variable.Name })
	})
	return append(variables, own...)
}
