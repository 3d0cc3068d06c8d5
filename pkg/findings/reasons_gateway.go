package findings

// Reasons that Gateway API defines for its conditions. A finding has the reason of the condition.
const (
	AddressNotUsable           Reason = "AddressNotUsable"
	Conflicted                 Reason = "Conflicted"
	HostnameConflict           Reason = "HostnameConflict"
	IncompatibleFilters        Reason = "IncompatibleFilters"
	InvalidCACertificateRef    Reason = "InvalidCACertificateRef"
	InvalidCertificateRef      Reason = "InvalidCertificateRef"
	InvalidParameters          Reason = "InvalidParameters"
	InvalidRouteKinds          Reason = "InvalidRouteKinds"
	NoMatchingListenerHostname Reason = "NoMatchingListenerHostname"
	NoMatchingParent           Reason = "NoMatchingParent"
	NotAllowed                 Reason = "NotAllowed"
	NotAllowedByListeners      Reason = "NotAllowedByListeners"
	ParentNotAccepted          Reason = "ParentNotAccepted"
	ProtocolConflict           Reason = "ProtocolConflict"
	TargetNotFound             Reason = "TargetNotFound"
	UnsupportedAddress         Reason = "UnsupportedAddress"
	UnsupportedProtocol        Reason = "UnsupportedProtocol"
)

// Reasons of our own for Gateways, their routes and hostname ownership.
const (
	HostnameNotOwned  Reason = "HostnameNotOwned"
	InvalidBackendTLS Reason = "InvalidBackendTLS"
	InvalidOwnership  Reason = "InvalidOwnership"
	NoBackend         Reason = "NoBackend"
	NoGateway         Reason = "NoGateway"
	SharedListener    Reason = "SharedListener"
)
