package findings

// Reason is a stable code for a kind of finding. docs/findings.md explains each one.
type Reason string

// Reasons for which something declared is not in effect.
const (
	BackendNotFound       Reason = "BackendNotFound"
	Conflict              Reason = "Conflict"
	EnterpriseOnly        Reason = "EnterpriseOnly"
	GlobalNotPermitted    Reason = "GlobalNotPermitted"
	InvalidAnnotation     Reason = "InvalidAnnotation"
	InvalidCertificate    Reason = "InvalidCertificate"
	InvalidCredential     Reason = "InvalidCredential" //nolint:gosec // A reason, not a credential.
	InvalidFile           Reason = "InvalidFile"
	InvalidGrant          Reason = "InvalidGrant"
	InvalidKind           Reason = "InvalidKind"
	InvalidObject         Reason = "InvalidObject"
	InvalidPlugin         Reason = "InvalidPlugin"
	InvalidReference      Reason = "InvalidReference"
	InvalidUpstreamPolicy Reason = "InvalidUpstreamPolicy"
	NotConfined           Reason = "NotConfined"
	OverrideNotPermitted  Reason = "OverrideNotPermitted"
	NotProgrammed         Reason = "NotProgrammed"
	PluginNotFound        Reason = "PluginNotFound"
	RefNotPermitted       Reason = "RefNotPermitted"
	NotBlocked            Reason = "NotBlocked"
	RejectedByKong        Reason = "RejectedByKong"
	ScopeNotSupported     Reason = "ScopeNotSupported"
	TooManyInstances      Reason = "TooManyInstances"
	UnsupportedKind       Reason = "UnsupportedKind"
	UnsupportedValue      Reason = "UnsupportedValue"
)

// Reasons for warnings: the configuration is as declared, but perhaps not as meant.
const (
	AmbiguousMatch        Reason = "AmbiguousMatch"
	LastAcceptedVersion   Reason = "LastAcceptedVersion"
	LiteralPath           Reason = "LiteralPath"
	Narrowed              Reason = "Narrowed"
	NoIngressClass        Reason = "NoIngressClass"
	Overrides             Reason = "Overrides"
	PassedOver            Reason = "PassedOver"
	PortNotFound          Reason = "PortNotFound"
	SharedACLGroup        Reason = "SharedACLGroup"
	SharedHost            Reason = "SharedHost"
	Unknown               Reason = "Unknown"
	UnsupportedAnnotation Reason = "UnsupportedAnnotation"
)

// Reasons that only the audit of `kongrant check` gives.
const (
	AuthWithoutACL Reason = "AuthWithoutACL"
	BreaksRollback Reason = "BreaksRollback"
	BroadGrant     Reason = "BroadGrant"
	CouldNarrow    Reason = "CouldNarrow"
	CouldWiden     Reason = "CouldWiden"
	NoEndpoints    Reason = "NoEndpoints"
	NotAdmitted    Reason = "NotAdmitted"
	OpenListener   Reason = "OpenListener"
	SuspectConfig  Reason = "SuspectConfig"
	UnusedGrant    Reason = "UnusedGrant"
)
