package entities

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/untrusted"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

const clientCertificateField = "spec.clientCertificateRef"

// checked is an entity, or why Kong would refuse it.
type checked[E any] struct {
	entity E
	err    error
}

func readUpstream(object *store.Entry, edition kongspec.Edition) (result checked[kong.Upstream]) {
	spec, upstream := &store.KongUpstreams.Item(object).Value.Spec, &result.entity
	// The fields have Kong's names. Only a fraction can fail to fit go-kong's types.
	fits := json.Unmarshal(lo.Must(json.Marshal(spec.Balancing)), upstream) == nil
	upstream.Name, upstream.Tags = new(strings.ToLower(spec.Name)), kongstate.Tags(object)
	switch {
	case !fits:
		result.err = errors.New("the intervals and the timeout of health checks must be whole seconds")
	case !kongspec.IsUpstreamName(spec.Name):
		result.err = fmt.Errorf("name must be a DNS name, and is %q", spec.Name)
	case spec.ClientCertificate != nil:
		result.err = errors.New("client_certificate could name any namespace's certificate: use clientCertificateRef")
	default:
		result.err = kongspec.CheckUpstream(upstream, edition)
	}
	return result
}

func (t *target) addUpstreams() {
	for object := range each(t, store.KongUpstreams) {
		read := store.DeriveWith(object.Entry, t.in.Options.Target.Edition, readUpstream)
		upstream := &kongstate.DeclaredUpstream{Upstream: kongstate.Upstream{Upstream: read.entity, Source: object.Entry}}
		upstream.Problem = cmp.Or(t.admit(object.Entry), t.in.Validate(object.Entry))
		if read.err != nil {
			upstream.Problem = t.invalid(object.Entry, "spec", "%v", read.err)
		}
		if ref := object.Value.Spec.ClientCertificateRef; ref != nil {
			certificate, problem := entityOf(t, store.KongCertificates, t.certificates, object.Entry, *ref, clientCertificateField)
			if upstream.Problem = cmp.Or(upstream.Problem, problem); problem == nil {
				upstream.ClientCertificate = &kong.Certificate{ID: certificate.ID}
			}
		}
		t.declared.Upstreams = append(t.declared.Upstreams, upstream)
		if upstream.Problem == nil {
			t.upstreams[object.Entry] = upstream
		}
	}
}

func (t *target) addTargets() {
	type place struct {
		upstream *kongstate.DeclaredUpstream
		address  string
	}
	holders := map[place]*store.Entry{}
	for object := range each(t, store.KongTargets) {
		spec := &object.Value.Spec
		upstream, problem := entityOf(t, store.KongUpstreams, t.upstreams, object.Entry, spec.UpstreamRef, "spec.upstreamRef")
		address, valid := targetAddress(spec.Target)
		if !valid {
			problem = t.invalid(object.Entry, "spec", "target %q is not a host with an optional port", spec.Target)
		} else if weight := lo.FromPtr(spec.Weight); weight < 0 || weight > math.MaxUint16 {
			problem = t.invalid(object.Entry, "spec", "the weight must be from 0 to %d, not %d", math.MaxUint16, weight)
		}
		if host, _, _ := net.SplitHostPort(address); problem == nil {
			problem = untrusted.CheckBackend(t.in, object.Entry, host, "spec.target")
		}
		if cmp.Or(t.admit(object.Entry), t.in.Validate(object.Entry), problem) != nil {
			continue
		}
		if holder := holders[place{upstream, address}]; holder != nil {
			t.in.Report(object.Entry, findings.Errorf(findings.Conflict, "the upstream already has target %s", address).
				At("spec.target").WithHint("%s holds it", holder.Ref))
			continue
		}
		holders[place{upstream, address}] = object.Entry
		// Kong Operator's CRD fills the default in, and files must give what a cluster gives.
		weight := cmp.Or(spec.Weight, new(100))
		upstream.Targets = append(upstream.Targets, kong.Target{Target: &address, Weight: weight, Tags: kongstate.Tags(object.Entry)})
		t.reportOn(object.Entry).entityProblem = &upstream.Problem
	}
}

// targetAddress spells a target out with its port, so that equal targets are equal text.
func targetAddress(target string) (address string, valid bool) {
	host, port, err := net.SplitHostPort(target)
	if err != nil {
		host, port = strings.TrimSuffix(strings.TrimPrefix(target, "["), "]"), "8000" // Kong's default.
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return net.JoinHostPort(strings.ToLower(host), strconv.FormatUint(number, 10)), err == nil && kongspec.IsHost(host) && host[0] != '['
}
