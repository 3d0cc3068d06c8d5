package kongstate

import (
	"github.com/kong/go-kong/kong"

	"github.com/kongrant/kongrant/internal/store"
)

// Certificate is a key pair. Secrets with the same content share one, which is named after the oldest.
type Certificate struct {
	kong.Certificate
	Source *store.Entry
}

// SNI has the gateway serve a certificate for a server name.
type SNI struct {
	Name        string
	Certificate *Certificate
	// Source is the object that asks for it, in Field.
	Source *store.Entry
	Field  string
	Tags   []*string
}

// CACertificate is a certificate authority that services and plugins can trust, by its id.
type CACertificate struct {
	kong.CACertificate
	Source *store.Entry
}

// TLS is a gateway's certificates.
type TLS struct {
	Certificates   []*Certificate
	SNIs           []*SNI
	CACertificates []*CACertificate
}
