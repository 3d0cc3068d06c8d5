apiVersion: v1
kind: Service
metadata:
  name: kongrant-webhook
  namespace: kongrant
spec:
  selector: {app.kubernetes.io/name: kongrant}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: kongrant
webhooks:
  - name: validate.kongrant.io
    clientConfig:
      service: {name: kongrant-webhook, namespace: kongrant}
    admissionReviewVersions: [v1]
    sideEffects: None
    # A revocation must not wait for the controller. What gets past still fails closed in Kong.
    failurePolicy: Ignore
    timeoutSeconds: 5
    rules:
      - apiGroups: [configuration.konghq.com, incubator.ingress-controller.konghq.com, gateway.networking.k8s.io]
        apiVersions: ["*"]
        resources: ["*"]
        operations: [CREATE, UPDATE]
      - apiGroups: [configuration.konghq.com, gateway.networking.k8s.io]
        apiVersions: ["*"]
        resources: [kongclusterplugins, kongplugins, kongreferencegrants, referencegrants]
        operations: [DELETE]
      - apiGroups: ["", networking.k8s.io]
        apiVersions: [v1]
        resources: [configmaps, ingresses, secrets, services]
        operations: [CREATE, UPDATE]
    matchConditions:
      - name: only-secrets-labelled-for-kong
        expression: >-
          request.kind.kind != 'Secret' || has(object.metadata.labels) && (
            'konghq.com/ca-cert' in object.metadata.labels || 'konghq.com/validate' in object.metadata.labels ||
            object.metadata.labels[?'konghq.com/credential'].orValue('konnect') != 'konnect')
      - name: only-configmaps-with-settings
        expression: >-
          request.kind.kind != 'ConfigMap' || [object, oldObject].exists(version,
            version != null && has(version.data) && ('policy.yaml' in version.data || 'ownership.yaml' in version.data))
      - name: only-services-annotated-for-kong
        expression: >-
          request.kind.kind != 'Service' ||
          has(object.metadata.annotations) && object.metadata.annotations.exists(key, key.contains('kong'))
