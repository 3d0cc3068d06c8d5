package entities

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/claims"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

const nameField = "spec.name"

// entityName returns the name that an object chose for its service or route, or else one of its own.
func (t *target) entityName(object *store.Entry, chosen string) (name *string, problem *findings.Finding) {
	if claims.CanChooseName(chosen) {
		return &chosen, nil
	}
	if chosen != "" {
		problem = t.invalid(object, nameField, "name %q must hold only letters, digits and . - _ ~, and be neither a UUID nor reserved", chosen)
	}
	name = new(strings.ToLower(object.Kind) + "." + object.Namespace + "." + object.Name)
	if !kongspec.IsName(*name) {
		// Files can hold names that the API server would refuse. That is a defect, and blocks the object.
		name = new("invalid." + *kongstate.StableID(*name))
	}
	return name, problem
}

func readService(object *store.Entry, edition kongspec.Edition) checked[kong.Service] {
	spec := &store.KongServices.Item(object).Value.Spec
	service := kong.Service{
		Protocol: spec.Protocol, Host: new(strings.ToLower(spec.Host)), Port: spec.Port, Path: spec.Path, Enabled: spec.Enabled, Retries: spec.Retries,
		ConnectTimeout: spec.ConnectTimeout, ReadTimeout: spec.ReadTimeout, WriteTimeout: spec.WriteTimeout,
		TLSVerify: spec.TLSVerify, TLSVerifyDepth: spec.TLSVerifyDepth,
	}
	var err error
	if spec.URL != "" {
		err = applyURL(&service, spec.URL)
	}
	usesCertificates := spec.ClientCertificateRef != nil || len(spec.CACertificateRefs) > 0
	return checked[kong.Service]{service, cmp.Or(err, kongspec.CheckService(&service, usesCertificates, edition))}
}

// applyURL sets the four fields that a URL stands for, as Kong does.
func applyURL(service *kong.Service, text string) error {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme == "" || parsed.Host == "" || parsed.User != nil || parsed.RawQuery+parsed.Fragment != "" {
		return errors.New("url must be protocol://host with an optional port and path") // It may hold a password.
	}
	defaultPort := "80"
	if parsed.Scheme == "https" {
		defaultPort = "443"
	}
	port, err := strconv.Atoi(cmp.Or(parsed.Port(), defaultPort))
	service.Protocol, service.Host, service.Port = &parsed.Scheme, new(strings.ToLower(parsed.Hostname())), &port
	service.Path = lo.EmptyableToPtr(parsed.EscapedPath())
	return err
}

func (t *target) addServices() {
	for object := range each(t, store.KongServices) {
		spec := &object.Value.Spec
		excluded := t.admit(object.Entry)
		read := store.DeriveWith(object.Entry, t.in.Options.Target.Edition, readService)
		service := &kongstate.Service{Service: read.entity, Source: object.Entry, Backends: []*store.Entry{object.Entry}}
		service.AddProblem(t.in.Validate(object.Entry))
		if read.err != nil {
			service.AddProblem(t.invalid(object.Entry, "spec", "%v", read.err))
		}
		t.addServiceCertificates(service)
		if service.Problem != nil {
			// It gets no traffic, and what Kong might refuse in it stays out.
			service.Service, service.ClientCert = kong.Service{Host: new("blocked.invalid")}, nil
		}
		name, problem := t.entityName(object.Entry, spec.Name)
		service.Name, service.Tags = name, kongstate.Tags(object.Entry)
		service.AddProblem(problem)
		if excluded == nil {
			t.declared.Traffic.Services = append(t.declared.Traffic.Services, service)
			t.chooseID(object.Entry, spec.ID)
			t.services[object.Entry], t.reportOn(object.Entry).entityProblem = service, &service.Problem
		}
	}
}

func (t *target) addServiceCertificates(service *kongstate.Service) {
	spec := &store.KongServices.Item(service.Source).Value.Spec
	if ref := spec.ClientCertificateRef; ref != nil {
		var problem *findings.Finding
		service.ClientCert, problem = entityOf(t, store.KongCertificates, t.certificates, service.Source, *ref, clientCertificateField)
		service.AddProblem(problem)
	}
	for i, ref := range spec.CACertificateRefs {
		ca, problem := entityOf(t, store.KongCACertificates, t.authorities, service.Source, ref, fmt.Sprintf("spec.caCertificateRefs[%d]", i))
		if service.AddProblem(problem); problem == nil {
			service.Trust(ca.ID)
		}
	}
}

// chooseID asks for the id that an object wants for its service or route.
func (t *target) chooseID(object *store.Entry, id string) {
	if claims.CanChooseID(id) {
		t.declared.IDs[object] = strings.ToLower(id)
	} else if id != "" {
		t.in.Report(object, findings.Errorf(findings.InvalidObject, "id %q is not a UUID or is reserved, so it is not used", id).At("spec.id"))
	}
}
