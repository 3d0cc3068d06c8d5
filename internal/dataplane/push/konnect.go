package push

// NewKonnect prepares a client for the entities of a Konnect control plane, which is treated like a
// gateway with a database. It sends no request.
func NewKonnect(name, url, token string, options ClientOptions) (*Gateway, error) {
	// What is meant for a self-managed gateway, its credentials above all, must not go to Konnect.
	gateway, err := NewGateway(url, ClientOptions{
		Headers: []string{"Authorization: Bearer " + token}, CACert: options.CACert,
		Timeout: options.Timeout, FilterTags: options.FilterTags, Concurrency: options.Concurrency,
	})
	if err != nil {
		return nil, err
	}
	gateway.admin.SetKonnectFlag(true)
	// Konnect has no GET / to say what it is.
	n := &node{Version: "3.10.0.0", Edition: "enterprise", controlPlane: name}
	n.Configuration.Database = "konnect"
	// A guess at how long its data planes take: Konnect gives no sign of that.
	n.Configuration.Propagation = 5
	gateway.node.Store(n)
	return gateway, nil
}
