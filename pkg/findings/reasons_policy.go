package findings

// Reasons that concern what the cluster's owner decides.
const (
	NotTrusted       Reason = "NotTrusted"
	InvalidPolicy    Reason = "InvalidPolicy"
	OverBudget       Reason = "OverBudget"
	PluginNotAllowed Reason = "PluginNotAllowed"
	PluginRequired   Reason = "PluginRequired"
	VaultNotAllowed  Reason = "VaultNotAllowed"
)
