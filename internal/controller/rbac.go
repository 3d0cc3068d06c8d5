package controller

// What the controller needs of its role. Kinds that are not listed here count as empty.
//
// +kubebuilder:rbac:groups="",resources=services;secrets;configmaps,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch
// +kubebuilder:rbac:groups=discovery.k8s.io,resources=endpointslices,verbs=list;watch
// +kubebuilder:rbac:groups=networking.k8s.io,resources=ingresses;ingressclasses,verbs=list;watch
// +kubebuilder:rbac:groups=networking.k8s.io,resources=ingresses/status,verbs=patch
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=referencegrants,verbs=list;watch
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongplugins;kongclusterplugins;kongconsumers;kongconsumergroups;kongvaults,verbs=list;watch
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongplugins/status;kongclusterplugins/status;kongvaults/status,verbs=update
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongconsumers/status;kongconsumergroups/status,verbs=update
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongreferencegrants;kongupstreampolicies;ingressclassparameterses,verbs=list;watch

// Gateway API, and the Namespaces whose labels its listeners select.
//
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=list;watch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=gatewayclasses.gateway.networking.k8s.io,verbs=list;watch
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=gatewayclasses;gateways;listenersets;backendtlspolicies,verbs=list;watch
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=gatewayclasses/status;gateways/status;backendtlspolicies/status,verbs=update
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=listenersets/status,verbs=update
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=httproutes;grpcroutes;tcproutes;tlsroutes;udproutes,verbs=list;watch
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=httproutes/status;grpcroutes/status,verbs=update
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=tcproutes/status;tlsroutes/status;udproutes/status,verbs=update

// Kong Ingress Controller's older and rarer kinds.
//
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongingresses;tcpingresses;udpingresses;kongcustomentities;konglicenses,verbs=list;watch
// +kubebuilder:rbac:groups=incubator.ingress-controller.konghq.com,resources=kongservicefacades,verbs=list;watch
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=tcpingresses/status;udpingresses/status;kongcustomentities/status,verbs=update
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=konglicenses/status;kongupstreampolicies/status,verbs=update
// +kubebuilder:rbac:groups=incubator.ingress-controller.konghq.com,resources=kongservicefacades/status,verbs=update

// Leader election, in the controller's own namespace.
//
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;create;update,namespace=kongrant
