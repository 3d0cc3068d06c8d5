// Package operatorrole holds what the controller needs of its role with --operator-kinds or
// --control-plane. It is a package so that these markers make a role of their own.
package operatorrole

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
