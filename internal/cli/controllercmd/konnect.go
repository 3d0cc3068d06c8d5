package controllercmd

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/pflag"

	"github.com/kongrant/kongrant/internal/cli/cliflags"
	"github.com/kongrant/kongrant/internal/controller/konnect"
	"github.com/kongrant/kongrant/internal/dataplane/entities"
)

// konnectFlags are Kong Ingress Controller's for a control plane of its type.
type konnectFlags struct {
	direct            konnect.Options
	certFile, keyFile string
}

func (f *konnectFlags) register(flags *pflag.FlagSet) {
	o := &f.direct
	flags.BoolVar(&o.Mirror, "konnect-sync-enabled", false, "show the gateway's configuration, without secrets, in a Konnect control plane")
	flags.BoolVar(&o.Licensing, "konnect-licensing-enabled", false, "give Kong Enterprise the license of that control plane's organization")
	flags.StringVar(&o.Address, "konnect-address", "https://us.kic.api.konghq.com", "`URL` of Konnect's API for ingress controllers")
	flags.StringVar(&o.ControlPlaneID, "konnect-control-plane-id", "", "`id` of that control plane")
	flags.StringVar(&o.ControlPlaneID, "konnect-runtime-group-id", "", "")
	flags.Lookup("konnect-runtime-group-id").Hidden = true
	flags.StringVar(&o.Client.ClientCert, "konnect-tls-client-cert", "", "client certificate for Konnect, as `PEM`")
	flags.StringVar(&f.certFile, "konnect-tls-client-cert-file", "", "`file` with that certificate")
	flags.StringVar(&o.Client.ClientKey, "konnect-tls-client-key", "", "that certificate's private key, as `PEM`")
	flags.StringVar(&f.keyFile, "konnect-tls-client-key-file", "", "`file` with that key")
	flags.BoolVar(&o.WithoutConsumers, "konnect-disable-consumers-sync", false, "show no consumers in Konnect")
	flags.IntVar(&o.Client.Concurrency, "konnect-config-sync-concurrency", 4, "most parallel requests to Konnect, up to 4")
	flags.DurationVar(&o.MirrorPeriod, "konnect-upload-config-period", 30*time.Second, "pause between updates of what Konnect shows")
	flags.DurationVar(&o.FirstLicensePeriod, "konnect-initial-license-polling-period", time.Minute, "pause between requests for a license until there is one")
	flags.DurationVar(&o.LicensePeriod, "konnect-license-polling-period", 12*time.Hour, "pause between later requests for a license")
}

func (f *konnectFlags) options(filterTags []string) (o konnect.Options, err error) {
	if o = f.direct; !o.Mirror && !o.Licensing {
		return o, nil
	}
	o.Client.FilterTags = filterTags
	if err := cmp.Or(cliflags.ReadFileFlag("konnect-tls-client-cert", f.certFile, &o.Client.ClientCert),
		cliflags.ReadFileFlag("konnect-tls-client-key", f.keyFile, &o.Client.ClientKey)); err != nil {
		return o, err
	}
	switch server := entities.ServerAddress(o.Address); {
	case server == nil:
		return o, errors.New("--konnect-address must be an https URL with no path")
	case uuid.Validate(o.ControlPlaneID) != nil:
		return o, errors.New("--konnect-control-plane-id must be the id of a control plane, which is a UUID")
	case o.Client.ClientCert == "" && server.Scheme == "https":
		return o, errors.New("--konnect-tls-client-cert and --konnect-tls-client-key are needed to reach Konnect")
	case min(o.MirrorPeriod, o.FirstLicensePeriod, o.LicensePeriod) <= 0 || o.Client.Concurrency < 1:
		return o, errors.New("the --konnect-*-period flags and --konnect-config-sync-concurrency must be above 0")
	default:
		o.Address = server.String()
	}
	if _, err := o.NewClient(); err != nil {
		return o, fmt.Errorf("--konnect-tls-client-cert: %w", err)
	}
	return o, nil
}
