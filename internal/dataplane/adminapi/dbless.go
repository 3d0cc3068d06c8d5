package adminapi

import (
	"bytes"
	"context"
	"crypto/md5" //nolint:gosec // It is Kong's configuration hash.
	"encoding/hex"
	"io"
	"mime/multipart"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/render"
)

// HashOf is what Kong reports once it has accepted the body.
func HashOf(body render.Text) string {
	sum := md5.New() //nolint:gosec // It is Kong's configuration hash.
	lo.Must(io.Copy(sum, body.Reader()))
	return hex.EncodeToString(sum.Sum(nil))
}

// envelope returns a request's body and content type. JSON goes as YAML, which it also is, because
// then a restarted controller can tell by the hash that the node is up to date. What is too large
// for nginx's buffer is spooled to a file, where Kong cannot read it, unless it comes as an upload.
func (i Info) envelope(content render.Text) (_ render.Text, contentType string) {
	setting := strings.ToLower(i.bodyBuffer)
	buffer, err := strconv.Atoi(strings.TrimRight(setting, "km"))
	if err != nil || content.Len() <= buffer<<map[byte]int{'k': 10, 'm': 20}[setting[len(setting)-1]] {
		return content, "application/yaml"
	}
	// The parts around the content are written by themselves, so that the content is not copied.
	var around bytes.Buffer
	form := multipart.NewWriter(&around)
	lo.Must(form.CreateFormField("config"))
	head := around.Len()
	lo.Must0(form.Close())
	return slices.Concat(render.Text{around.String()[:head]}, content, render.Text{around.String()[head:]}), form.FormDataContentType()
}

// Reply is Kong's answer to POST /config. It holds secrets.
type Reply struct {
	Status     int
	RetryAfter time.Duration
	body       struct {
		// Flattened is a list of entities with their errors, or {} if there are none.
		Flattened jsontext.Value `json:"flattened_errors"`
		Fields    jsontext.Value `json:"fields"`
	}
}

// Accepted reports whether Kong has stored the configuration.
func (r Reply) Accepted() bool {
	return r.Status >= http.StatusOK && r.Status < http.StatusMultipleChoices
}

// Unexpected returns the error for a status that the caller has no use for.
func (r Reply) Unexpected() error { return &StatusError{"POST /config", r.Status} }

// PostConfig replaces a DB-less node's configuration. A refusal has EntityFaults.
func (c *Client) PostConfig(ctx context.Context, content render.Text) (Reply, error) {
	return c.post(ctx, "?flatten_errors=1", content)
}

// PostProbe sends a configuration that is meant to be refused. The refusal has FieldFaults.
func (c *Client) PostProbe(ctx context.Context, content render.Text) (Reply, error) {
	return c.post(ctx, "", content)
}

func (c *Client) post(ctx context.Context, query string, content render.Text) (Reply, error) {
	request, err := c.kong.NewRequestRaw(http.MethodPost, c.root, "/config"+query, nil, nil)
	if err != nil {
		return Reply{}, err
	}
	content, contentType := c.Info().envelope(content)
	request.ContentLength = int64(content.Len())
	request.Header.Set("Content-Type", contentType)
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(content.Reader()), nil }
	request.Body = lo.Must(request.GetBody())
	response, err := c.kong.DoRAW(ctx, request)
	if err != nil {
		return Reply{}, err
	}
	defer discard(response)
	reply := Reply{Status: response.StatusCode, RetryAfter: retryAfter(response, time.Second)}
	if reply.Status == http.StatusBadRequest {
		// A reply that cannot be read counts as naming no entity.
		_ = json.UnmarshalRead(response.Body, &reply.body, render.Lenient)
	}
	return reply, nil
}

// FieldFaults lists the complaints, without their entities.
func (r Reply) FieldFaults() []Fault { return fieldFaults(r.body.Fields) }

// EntityFaults lists the fieldFaults about the entities that Kong has named.
func (r Reply) EntityFaults() (faults []Fault) {
	var entities []struct {
		Type   string   `json:"entity_type"`
		Name   string   `json:"entity_name"`
		Tags   []string `json:"entity_tags"`
		Errors []struct {
			Field   string `json:"field"`
			Message string `json:"message"`
		} `json:"errors"`
	}
	if json.Unmarshal(r.body.Flattened, &entities, render.Lenient) != nil {
		return nil
	}
	for _, entity := range entities {
		for _, e := range entity.Errors {
			faults = append(faults, Fault{EntityType: entity.Type, Name: entity.Name, Tags: entity.Tags, Field: e.Field, Message: e.Message})
		}
	}
	return faults
}

// Hash identifies the configuration of a DB-less node. It is "" if the node is empty.
func (c *Client) Hash(ctx context.Context) (string, error) {
	status, err := get[struct {
		Hash string `json:"configuration_hash"`
	}](ctx, c, c.root+"/status")
	if strings.Trim(status.Hash, "0") == "" {
		return "", err
	}
	return status.Hash, err
}

// limitPrecision is how closely the limit is measured, in bytes.
const limitPrecision = 256

// MeasureBodyLimit returns about the largest request that the node reads, up to size. It sends bodies
// that no parser accepts: two if the limit is as last measured.
func (c *Client) MeasureBodyLimit(ctx context.Context, size int) (int, error) {
	junk := strings.Repeat("]", 64<<10)
	guesses := []int{c.bodyLimit, c.bodyLimit + limitPrecision, size}
	if c.bodyLimit == 0 {
		guesses = guesses[2:]
	}
	fits, tooLarge := 0, size+1
	for fits < size && (tooLarge > size || tooLarge-fits > limitPrecision) {
		length := (fits + tooLarge) / 2
		if i := slices.IndexFunc(guesses, func(guess int) bool { return fits < guess && guess < tooLarge }); i >= 0 {
			length = guesses[i]
		}
		reply, err := c.PostProbe(ctx, append(slices.Repeat(render.Text{junk}, length/len(junk)), junk[:length%len(junk)]))
		if err != nil {
			return 0, err
		}
		if reply.Status == http.StatusRequestEntityTooLarge {
			tooLarge = length
		} else {
			fits = length
		}
	}
	c.bodyLimit = fits
	return fits, nil
}
