package kongstate

// Traffic is the services and routes of a gateway, as one stage hands them to the next.
type Traffic struct {
	Services []*Service
	// Upstreams is filled in once services have their names.
	Upstreams []*Upstream
	// Routes have names, and their backends are among Services. One that is marked LeftOut keeps no service in the configuration.
	Routes []*Route
	// LeftOut holds the declared matches that Kong will not have.
	LeftOut []*Route
	SNIs    []*SNI
}

// Concat joins the traffic of several kinds of object.
func Concat(parts ...Traffic) (all Traffic) {
	for _, part := range parts {
		all.Services = append(all.Services, part.Services...)
		all.Routes = append(all.Routes, part.Routes...)
		all.LeftOut = append(all.LeftOut, part.LeftOut...)
		all.SNIs = append(all.SNIs, part.SNIs...)
	}
	return all
}
