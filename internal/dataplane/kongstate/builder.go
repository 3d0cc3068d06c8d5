package kongstate

// Callers is the consumers of a gateway, and their groups.
type Callers struct {
	Consumers []*Consumer
	Groups    []*ConsumerGroup
}

// Builder holds the values of the stages that come before plugin instances.
type Builder struct {
	Traffic     Traffic
	TLS         TLS
	Callers     Callers
	Vaults      []*Vault
	Attachments []Attachment
}

// bothSchemes is always written, for Kong's default is https alone from 3.14.
var bothSchemes = []*string{new("http"), new("https")}

// Build assembles a state that has no plugin instances yet, and the relations from which those are made.
func (b Builder) Build() (*KongState, []*Relations) {
	for _, route := range b.Traffic.Routes {
		if len(route.Protocols) == 0 {
			route.Protocols = bothSchemes
		}
		if route.Backend != nil {
			route.Backend.Routes = append(route.Backend.Routes, route)
		}
	}
	return &KongState{
		Services: b.Traffic.Services, Routes: b.Traffic.Routes, Upstreams: b.Traffic.Upstreams,
		Consumers: b.Callers.Consumers, ConsumerGroups: b.Callers.Groups, Vaults: b.Vaults,
		Certificates: b.TLS.Certificates, SNIs: b.TLS.SNIs, CACertificates: b.TLS.CACertificates,
	}, getPluginRelations(b.Attachments)
}
