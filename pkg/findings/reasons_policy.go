package findings

// Reasons for what only the cluster's owner can allow.
const (
	NotTrusted      Reason = "NotTrusted"
	VaultNotAllowed Reason = "VaultNotAllowed"
)
