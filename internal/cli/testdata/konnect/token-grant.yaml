apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: vault, name: token}
spec:
  from: [{group: konnect.konghq.com, kind: KonnectAPIAuthConfiguration, namespace: kong}]
  to: [{group: core, kind: Secret, name: token}]
