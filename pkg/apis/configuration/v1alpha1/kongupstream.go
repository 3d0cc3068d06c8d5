package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/pkg/apis/common"
)

// KongUpstream is a Kong upstream. A service uses it by having its name as host.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
type KongUpstream struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KongUpstreamSpec `json:"spec"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongUpstreamList is a list of KongUpstream objects.
//
// +kubebuilder:object:root=true
type KongUpstreamList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongUpstream `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongUpstream) OwnTags() []string { return o.Spec.Tags }

// KongUpstreamSpec is what a KongUpstream declares.
type KongUpstreamSpec struct {
	common.Entity        `json:",inline"`
	ControlPlaneRef      *common.ControlPlaneRef `json:"controlPlaneRef,omitempty"`
	ClientCertificateRef *common.Ref             `json:"clientCertificateRef,omitempty"`
	// ClientCertificate names a certificate by its id, which no grant can cover. It is refused.
	ClientCertificate *common.KonnectID `json:"client_certificate,omitempty"`

	Name      string `json:"name,omitempty"`
	Balancing `json:",inline"`
}

// Balancing holds an upstream's settings under Kong's own names.
type Balancing struct {
	Algorithm                *string       `json:"algorithm,omitempty"`
	HashFallback             *string       `json:"hash_fallback,omitempty"`
	HashFallbackHeader       *string       `json:"hash_fallback_header,omitempty"`
	HashFallbackQueryArg     *string       `json:"hash_fallback_query_arg,omitempty"`
	HashFallbackURICapture   *string       `json:"hash_fallback_uri_capture,omitempty"`
	HashOn                   *string       `json:"hash_on,omitempty"`
	HashOnCookie             *string       `json:"hash_on_cookie,omitempty"`
	HashOnCookiePath         *string       `json:"hash_on_cookie_path,omitempty"`
	HashOnHeader             *string       `json:"hash_on_header,omitempty"`
	HashOnQueryArg           *string       `json:"hash_on_query_arg,omitempty"`
	HashOnURICapture         *string       `json:"hash_on_uri_capture,omitempty"`
	Healthchecks             *Healthchecks `json:"healthchecks,omitempty"`
	HostHeader               *string       `json:"host_header,omitempty"`
	Slots                    *int          `json:"slots,omitempty"`
	StickySessionsCookie     *string       `json:"sticky_sessions_cookie,omitempty"`
	StickySessionsCookiePath *string       `json:"sticky_sessions_cookie_path,omitempty"`
	UseSRVName               *bool         `json:"use_srv_name,omitempty"`
}

// Healthchecks says when a target counts as healthy.
type Healthchecks struct {
	Active    *ActiveCheck  `json:"active,omitempty"`
	Passive   *PassiveCheck `json:"passive,omitempty"`
	Threshold *float64      `json:"threshold,omitempty"`
}

// PassiveCheck judges targets by the traffic that they get.
type PassiveCheck struct {
	Type      *string    `json:"type,omitempty"`
	Healthy   *Healthy   `json:"healthy,omitempty"`
	Unhealthy *Unhealthy `json:"unhealthy,omitempty"`
}

// ActiveCheck judges targets by probing them.
type ActiveCheck struct {
	PassiveCheck           `json:",inline"`
	Concurrency            *int                `json:"concurrency,omitempty"`
	Headers                map[string][]string `json:"headers,omitempty"`
	HTTPPath               *string             `json:"http_path,omitempty"`
	HTTPSSNI               *string             `json:"https_sni,omitempty"`
	HTTPSVerifyCertificate *bool               `json:"https_verify_certificate,omitempty"`
	Timeout                *float64            `json:"timeout,omitempty"`
}

// Healthy is what makes a target healthy.
type Healthy struct {
	HTTPStatuses []int    `json:"http_statuses,omitempty"`
	Interval     *float64 `json:"interval,omitempty"`
	Successes    *int     `json:"successes,omitempty"`
}

// Unhealthy is what makes a target unhealthy.
type Unhealthy struct {
	HTTPStatuses []int    `json:"http_statuses,omitempty"`
	Interval     *float64 `json:"interval,omitempty"`
	HTTPFailures *int     `json:"http_failures,omitempty"`
	TCPFailures  *int     `json:"tcp_failures,omitempty"`
	Timeouts     *int     `json:"timeouts,omitempty"`
}

// KongTarget is an address of an upstream.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=kong
// +kubebuilder:printcolumn:name="Programmed",type=string,JSONPath=`.status.conditions[?(@.type=="Programmed")].status`
type KongTarget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KongTargetSpec `json:"spec"`
	// +optional
	Status common.Status `json:"status,omitzero"`
}

// KongTargetList is a list of KongTarget objects.
//
// +kubebuilder:object:root=true
type KongTargetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KongTarget `json:"items"`
}

// OwnTags implements common.Tagged.
func (o *KongTarget) OwnTags() []string { return o.Spec.Tags }

// KongTargetSpec is what a KongTarget declares.
type KongTargetSpec struct {
	common.Entity `json:",inline"`
	UpstreamRef   common.Ref `json:"upstreamRef"`
	// Target is a host with an optional port.
	Target string `json:"target"`
	Weight *int   `json:"weight,omitempty"`
}
