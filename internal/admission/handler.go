package admission

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/samber/lo"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/report"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// View calls read with a Cluster that does not change meanwhile. It does not call it while the
// cluster or the gateway is still unknown.
type View func(read func(Cluster))

// maxLines is how many faults or warnings one reply spells out.
const maxLines = 10

// NewHandler answers AdmissionReviews of versions v1 and v1beta1, at any path.
func NewHandler(view View) http.Handler {
	return &admission.Webhook{Handler: view}
}

// Handle answers one request.
func (view View) Handle(ctx context.Context, request admission.Request) (response admission.Response) {
	defer func() {
		// Left to the library, a panic is a denial, which the webhook's failurePolicy does not cover.
		if cause := recover(); cause != nil {
			// Any cause but the runtime's own might quote a Secret.
			fault, _ := cause.(runtime.Error)
			log.FromContext(ctx).Error(fault, "A review panicked, so the object is admitted unchecked", "stack", string(debug.Stack()))
			response = admission.Allowed("").WithWarnings("kongrant failed while checking this object, so it was not checked")
		}
	}()
	kind, _ := store.Resolve(schema.GroupVersionKind(request.Kind))
	if kind == nil || request.SubResource != "" {
		return admission.Allowed("")
	}
	old, oldErr := decode(kind, request.OldObject.Raw)
	next, err := decode(kind, request.Object.Raw)
	if oldErr != nil || err != nil {
		// The decoder's message might quote a Secret.
		return admission.Allowed("").WithWarnings("kongrant could not read this object, so it was not checked")
	}
	if !needsReview(request.Operation, old, next) {
		return admission.Allowed("")
	}
	var (
		v        verdict
		validate PluginValidator
	)
	view(func(cluster Cluster) { v, validate = review(cluster, old, next), cluster.Validate })
	// Changes in the cluster wait for a view, so the gateway is asked outside it.
	v.consult(ctx, validate)
	if len(v.faults) > 0 {
		for i, fault := range v.faults {
			v.faults[i].Message = cmp.Or(fault.Refusal, fault.Message)
		}
		return admission.Denied(strings.Join(lines(v.faults), "; "))
	}
	return admission.Allowed("").WithWarnings(lines(v.warnings)...)
}

// decode returns nil if there is no object.
func decode(kind *store.Kind, raw []byte) (*store.Entry, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	object := kind.New()
	if err := json.Unmarshal(raw, object); err != nil {
		return nil, err
	}
	// With no timestamp it is the newest, and so cannot take what another object has.
	object.SetCreationTimestamp(metav1.Time{})
	return kind.Entry(object, nil), nil
}

func needsReview(operation admissionv1.Operation, old, next *store.Entry) bool {
	switch {
	case next == nil:
		return operation == admissionv1.Delete && old != nil && (old.Type.IsGrant() || kongstate.IsPlugin(old.Ref))
	case next.Object.GetDeletionTimestamp() != nil:
		return false
	case next.Type == store.Services.Kind:
		return annotations.AnyOurs(next.Annotations())
	}
	return true
}

// lines uses each finding's Message only: a Hint may name another namespace's objects.
func lines(list []findings.Finding) []string {
	texts := lo.Uniq(lo.Map(list, func(f findings.Finding, _ int) string {
		text := fmt.Sprintf("%s: %s", f.Reason, f.Message)
		// A message about an annotation or a plugin's setting names it.
		if f.Field != "" && !strings.HasPrefix(f.Field, "metadata.") && !strings.HasPrefix(f.Field, "config.") {
			text += " (" + f.Field + ")"
		}
		// The API server drops a warning that holds a control character.
		return report.Printable(text)
	}))
	if len(texts) > maxLines {
		return append(texts[:maxLines], fmt.Sprintf("and %d more", len(texts)-maxLines))
	}
	return texts
}
