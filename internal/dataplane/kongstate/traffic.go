package kongstate

// Traffic is the services and routes of a gateway, as one stage hands them to the next.
type Traffic struct {
	Services []*Service
	// Upstreams is filled in once services have their names.
	Upstreams []*Upstream
	// Routes have names, and their backends are among Services.
	Routes []*Route
	// Gaps are the declared matches that Kong will not have.
	Gaps []*Route
	SNIs []*SNI
}

// AddRoute adds a route. It may be a Gap, which keeps no service in the configuration.
func (t *Traffic) AddRoute(route *Route) { t.Routes = append(t.Routes, route) }

// Concat joins the traffic of several kinds of object.
func Concat(parts ...Traffic) (all Traffic) {
	for _, part := range parts {
		all.Services = append(all.Services, part.Services...)
		all.Routes = append(all.Routes, part.Routes...)
		all.Gaps = append(all.Gaps, part.Gaps...)
		all.SNIs = append(all.SNIs, part.SNIs...)
	}
	return all
}
