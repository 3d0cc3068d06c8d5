apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {name: shop, namespace: kong}
spec:
  from:
    - {group: configuration.konghq.com, kind: KongService, namespace: shop}
    - {group: configuration.konghq.com, kind: KongPluginBinding, namespace: shop}
  to:
    - {group: konnect.konghq.com, kind: KonnectGatewayControlPlane, name: main}
    - {group: configuration.konghq.com, kind: KongPlugin, name: auth}
