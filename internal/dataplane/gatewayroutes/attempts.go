package gatewayroutes

import (
	"cmp"
	"math"
	"time"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/pkg/findings"
)

const (
	unlimited      = 1<<31 - 2
	defaultRetries = 5
)

// readAttempts takes the shorter timeout, which Kong applies to each connect, write and read. Kong has no
// limit for a whole request, so a rule gets only the retries that fit in its own.
func (s *servicePlan) readAttempts(rule *gatewayv1.HTTPRouteRule) *findings.Finding {
	timeouts := lo.FromPtr(rule.Timeouts)
	whole, badWhole := s.milliseconds(timeouts.Request)
	each, badEach := s.milliseconds(timeouts.BackendRequest)
	if problem := cmp.Or(badWhole, badEach); problem != nil {
		return problem
	}
	if timeouts.Request != nil || timeouts.BackendRequest != nil {
		s.timeout = new(min(whole, each))
	}
	if attempts := lo.FromPtr(rule.Retry).Attempts; attempts != nil {
		if *attempts < 0 {
			return unsupported(s.field+".retry.attempts", "%d is not a number of retries", *attempts)
		}
		s.retries = new(min(*attempts, math.MaxInt16))
	}
	switch {
	case whole == unlimited:
	case rule.Retry == nil:
		s.retries = new(0)
	default:
		s.retries = new(min(lo.FromPtrOr(s.retries, defaultRetries), whole / *s.timeout - 1))
	}
	return nil
}

func (s *servicePlan) milliseconds(text *gatewayv1.Duration) (int, *findings.Finding) {
	duration, err := time.ParseDuration(string(lo.FromPtrOr(text, "0s")))
	switch {
	case err != nil || duration < 0:
		return 0, unsupported(s.field+".timeouts", "%q is not a duration", *text)
	case duration == 0:
		return unlimited, nil
	}
	return int(lo.Clamp(duration.Milliseconds(), 1, unlimited)), nil
}

// unusedRetrySettings warns of what Kong cannot set for one service. The rule is served without.
func unusedRetrySettings(retry *gatewayv1.HTTPRouteRetry, field string) (warnings []*findings.Finding) {
	if len(lo.FromPtr(retry).Codes) > 0 {
		warnings = append(warnings, findings.Warningf(findings.UnsupportedValue,
			"retry.codes has no effect: Kong retries after a failed connection or a timeout, not after a status").At(field+".retry.codes"))
	}
	if lo.FromPtr(retry).Backoff != nil {
		warnings = append(warnings, findings.Warningf(findings.UnsupportedValue, "retry.backoff has no effect: Kong retries at once").At(field+".retry.backoff"))
	}
	return warnings
}
