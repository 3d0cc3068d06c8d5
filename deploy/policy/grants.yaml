apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kongrant-grants
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [gateway.networking.k8s.io, configuration.konghq.com]
        apiVersions: ["*"]
        resources: [referencegrants, kongreferencegrants]
        operations: [CREATE, UPDATE]
  matchConditions:
    # An edit that may take a permission away is never refused.
    - name: revokes-nothing
      expression: >-
        oldObject == null ||
        oldObject.spec.from.all(entry, entry in object.spec.from) && oldObject.spec.to.all(entry, entry in object.spec.to) &&
        oldObject.metadata.?annotations[?'kongrant.io/plugin-types'] == object.metadata.?annotations[?'kongrant.io/plugin-types']
  validations:
    - expression: >-
        object.spec.to.all(entry, !entry.?name.orValue('').contains('*') || oldObject != null && entry in oldObject.spec.to)
      message: 'grants have no wildcards: a name with "*" matches nothing; leave the name out to allow the whole kind'
    - expression: >-
        oldObject != null ||
        object.metadata.?annotations[?'kongrant.io/plugin-types'].optMap(list,
          list.split(',').exists(entry, entry.trim() != '') && list.split(',').all(entry, entry.trim().matches('^[A-Za-z0-9_.-]*$'))).orValue(true)
      message: kongrant.io/plugin-types must list plugin types, separated by commas
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kongrant-grants
spec:
  policyName: kongrant-grants
  validationActions: [Deny]
