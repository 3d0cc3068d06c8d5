package cliflags

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// Admin holds the flags that say how to reach Kong's Admin API. They have Kong Ingress Controller's names.
type Admin struct {
	URLs           []string
	client         adminapi.Options
	timeoutSeconds float64
	secrets        []*textOrFile
}

// textOrFile is a pair of flags: --name takes a text, and --name-file the path of one.
type textOrFile struct {
	name, path string
	text       *string
}

// Register adds the flags to a command.
func (f *Admin) Register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.URLs, "kong-admin-url", []string{"http://localhost:8001"}, "`URL` of Kong's Admin API; repeatable")
	flags.StringSliceVar(&f.client.Headers, "kong-admin-header", nil, "header for every Admin API request, as `name:value`; repeatable")
	flags.StringVar(&f.client.TLSServerName, "kong-admin-tls-server-name", "", "`name` to expect in the Admin API's certificate")
	flags.BoolVar(&f.client.TLSSkipVerify, "kong-admin-tls-skip-verify", false, "do not verify the Admin API's certificate")
	flags.StringVar(&f.client.Workspace, "kong-workspace", "", "`name` of the Kong Enterprise workspace")
	flags.StringSliceVar(&f.client.FilterTags, "kong-admin-filter-tag", []string{adminapi.DefaultFilterTag},
		"`tag` that marks our entities in Kong's database; repeatable")
	flags.IntVar(&f.client.Concurrency, "kong-admin-concurrency", adminapi.DefaultConcurrency, "most parallel requests to a Kong with a database")
	flags.Float64Var(&f.timeoutSeconds, "proxy-timeout-seconds", adminapi.DefaultTimeout.Seconds(), "time limit of each Admin API request, in `seconds`")
	flags.BoolVar(&f.client.SkipCACertificates, "skip-ca-certificates", false, "leave the CA certificates in a database to someone else")
	secret := func(text *string, name, what string) {
		pair := &textOrFile{name: name, text: text}
		flags.StringVar(text, name, "", what)
		flags.StringVar(&pair.path, name+"-file", "", "`path` of the "+what)
		f.secrets = append(f.secrets, pair)
	}
	secret(&f.client.CACert, "kong-admin-ca-cert", "PEM certificate of the authority that signed the Admin API's")
	secret(&f.client.ClientCert, "kong-admin-tls-client-cert", "PEM client certificate for the Admin API")
	secret(&f.client.ClientKey, "kong-admin-tls-client-key", "PEM key of the client certificate")
	secret(&f.client.Token, "kong-admin-token", "Kong Enterprise RBAC token")
}

// Options checks the flags and reads the files that they name.
func (f *Admin) Options() (adminapi.Options, error) {
	for _, pair := range f.secrets {
		if err := ReadFileFlag(pair.name, pair.path, pair.text); err != nil {
			return adminapi.Options{}, err
		}
		pair.path = ""
	}
	switch {
	case f.timeoutSeconds <= 0:
		return adminapi.Options{}, fmt.Errorf("--proxy-timeout-seconds must be above 0, and is %v", f.timeoutSeconds)
	case f.client.Concurrency < 1:
		return adminapi.Options{}, fmt.Errorf("--kong-admin-concurrency must be at least 1, and is %d", f.client.Concurrency)
	}
	f.client.Timeout = time.Duration(f.timeoutSeconds * float64(time.Second))
	return f.client, cmp.Or(CheckFilterTags(f.client.FilterTags), f.client.Validate())
}

// ReadFileFlag sets the text of the flag --name from the path in --name-file, if there is one.
func ReadFileFlag(name, path string, text *string) error {
	if path == "" {
		return nil
	}
	if *text != "" {
		return fmt.Errorf("--%s and --%[1]s-file cannot both be set", name)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("--%s-file: %w", name, err)
	}
	*text = string(content)
	return nil
}

// CheckFilterTags checks the values of --kong-admin-filter-tag.
func CheckFilterTags(tags []string) error {
	if len(tags) == 0 || slices.ContainsFunc(tags, func(tag string) bool { return !kongspec.IsTag(tag) }) {
		return fmt.Errorf("--kong-admin-filter-tag needs tags that are not empty and hold no slash, and has %q", tags)
	}
	return nil
}

// RegisterForReading is Register for a command that asks one gateway, and none by default.
func (f *Admin) RegisterForReading(cmd *cobra.Command) {
	f.Register(cmd)
	url := cmd.Flags().Lookup("kong-admin-url")
	f.URLs, url.DefValue, url.Usage = nil, "[]", "`URL` of Kong's Admin API; nothing is written there"
	lo.Must0(cmd.Flags().MarkHidden("kong-admin-filter-tag"))
	lo.Must0(cmd.Flags().MarkHidden("kong-admin-concurrency"))
	lo.Must0(cmd.Flags().MarkHidden("skip-ca-certificates"))
}

// OneGateway returns a client of the only gateway that the flags name.
func (f *Admin) OneGateway() (*adminapi.Client, error) {
	if len(f.URLs) != 1 {
		return nil, errors.New("--kong-admin-url must name one gateway")
	}
	options, err := f.Options()
	if err != nil {
		return nil, err
	}
	return adminapi.New(f.URLs[0], options)
}
