package controller

import (
	"net/http"
	"strings"

	"github.com/go-logr/logr"
	"github.com/samber/lo"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// allowByRBAC lets a request through if the API server knows its bearer token, and lets that account get the path.
func allowByRBAC(config *rest.Config, httpClient *http.Client) (metricsserver.Filter, error) {
	tokens, err := authenticationclient.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	rights, err := authorizationclient.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	decide := func(r *http.Request) (status int, err error) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || token == "" {
			return http.StatusUnauthorized, nil
		}
		identity, err := tokens.TokenReviews().Create(r.Context(),
			&authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
		if err != nil || !identity.Status.Authenticated {
			return http.StatusUnauthorized, err
		}
		user := identity.Status.User
		verdict, err := rights.SubjectAccessReviews().Create(r.Context(), &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user.Username, UID: user.UID, Groups: user.Groups,
			Extra: lo.MapValues(user.Extra, func(v authenticationv1.ExtraValue, _ string) authorizationv1.ExtraValue {
				return authorizationv1.ExtraValue(v)
			}),
			NonResourceAttributes: &authorizationv1.NonResourceAttributes{Path: r.URL.Path, Verb: strings.ToLower(r.Method)},
		}}, metav1.CreateOptions{})
		if err != nil || !verdict.Status.Allowed {
			return http.StatusForbidden, err
		}
		return http.StatusOK, nil
	}
	return func(log logr.Logger, next http.Handler) (http.Handler, error) {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			status, err := decide(r)
			if err != nil {
				log.Error(err, "Cannot check who asks for metrics; the role needs to create TokenReviews and SubjectAccessReviews")
				status = http.StatusInternalServerError
			}
			if status != http.StatusOK {
				http.Error(w, http.StatusText(status), status)
				return
			}
			next.ServeHTTP(w, r)
		}), nil
	}, nil
}
