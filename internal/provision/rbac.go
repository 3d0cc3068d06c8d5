package provision

// What the controller needs of its role with --managed-gateways-namespace. It writes in that namespace only.
//
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;patch;delete,namespace=kongrant
// +kubebuilder:rbac:groups="",resources=services;secrets,verbs=get;list;watch;create;patch;delete,namespace=kongrant
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=list;watch;create;patch;delete,namespace=kongrant
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,verbs=list;watch;create;patch;delete,namespace=kongrant
// +kubebuilder:rbac:groups=discovery.k8s.io,resources=endpointslices,verbs=list;watch,namespace=kongrant
// +kubebuilder:rbac:groups=gateway-operator.konghq.com,resources=gatewayconfigurations,verbs=list;watch
