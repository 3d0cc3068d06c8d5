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

// Kong Operator's kinds, which are read only with --operator-kinds or --control-plane.
//
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongservices;kongroutes;kongupstreams;kongtargets,verbs=list;watch
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongservices/status;kongroutes/status,verbs=update
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongupstreams/status;kongtargets/status,verbs=update
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongcertificates;kongcacertificates;kongsnis;kongpluginbindings,verbs=list;watch
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongcertificates/status;kongcacertificates/status,verbs=update
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongsnis/status;kongpluginbindings/status,verbs=update
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongcredentialacls;kongcredentialapikeys;kongcredentialbasicauths,verbs=list;watch
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongcredentialacls/status;kongcredentialapikeys/status,verbs=update
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongcredentialbasicauths/status,verbs=update
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongcredentialhmacs;kongcredentialjwts,verbs=list;watch
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongcredentialhmacs/status;kongcredentialjwts/status,verbs=update
// +kubebuilder:rbac:groups=konnect.konghq.com,resources=konnectgatewaycontrolplanes;konnectapiauthconfigurations;konnectconfigstores,verbs=list;watch
// +kubebuilder:rbac:groups=konnect.konghq.com,resources=konnectgatewaycontrolplanes/status;konnectapiauthconfigurations/status,verbs=update
// +kubebuilder:rbac:groups=konnect.konghq.com,resources=konnectconfigstores/status,verbs=update

// These are watched only to report them as unsupported.
//
// +kubebuilder:rbac:groups=configuration.konghq.com,resources=kongingresses;tcpingresses;udpingresses;kongcustomentities;konglicenses,verbs=list;watch
// +kubebuilder:rbac:groups=incubator.ingress-controller.konghq.com,resources=kongservicefacades,verbs=list;watch

// Leader election, in the controller's own namespace.
//
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;create;update,namespace=kongrant
