# For Kong's "kong" chart. Add it after your own values; see docs/migration.md.
ingressController:
  image:
    # Where you pushed the result of "make image".
    repository: kongrant
    tag: local
    # The chart picks its RBAC rules and probes by KIC's version, and would take the tag for one.
    effectiveSemver: "3.5.0"
