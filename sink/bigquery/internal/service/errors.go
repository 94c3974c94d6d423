package service

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/googleapi"
)

// Reason is BigQuery's word for what went wrong.
type Reason string

// The reasons that the sink acts on.
const (
	NotFound      Reason = "notFound"
	Duplicate     Reason = "duplicate"
	AccessDenied  Reason = "accessDenied"
	Invalid       Reason = "invalid"
	InvalidQuery  Reason = "invalidQuery"
	QuotaExceeded Reason = "quotaExceeded"
	OverBudget    Reason = "bytesBilledLimitExceeded"
)

// ErrFenced means that a job never ran and never will, because its id was used up by Settle.
var ErrFenced = errors.New("the job was called off")

// Is reports whether BigQuery answered with one of these reasons.
func Is(err error, reasons ...Reason) bool {
	reason, _ := explain(err)
	return slices.Contains(reasons, reason)
}

// Says reports whether BigQuery's message holds a text, even if the error does not show that message.
func Says(err error, text string) bool {
	_, message := explain(err)
	return strings.Contains(message, text)
}

func explain(err error) (Reason, string) {
	if failure, ok := errors.AsType[*bigquery.Error](err); ok {
		return Reason(failure.Reason), failure.Message
	}
	response, ok := errors.AsType[*googleapi.Error](err)
	switch {
	case !ok:
		return "", ""
	case len(response.Errors) > 0:
		return Reason(response.Errors[0].Reason), response.Message
	case response.Code == http.StatusForbidden:
		return AccessDenied, response.Message
	}
	return "", response.Message
}

// transient reports whether a job that did nothing is worth another attempt at once.
func transient(err error) bool {
	reason, message := explain(err)
	switch reason {
	case "backendError", "internalError", "rateLimitExceeded", "jobBackendError", "jobInternalError", "jobRateLimitExceeded":
		return true
	case NotFound: // a table may go missing for a moment after a change of its schema
		return true
	case InvalidQuery:
		return slices.ContainsFunc([]string{"Exceeded rate limits", "Could not serialize access", "concurrent update"},
			func(text string) bool { return strings.Contains(message, text) })
	case "": // the request or its answer was lost
		return !errors.Is(err, ErrFenced)
	}
	return false
}

// JobError is a job that is known to have changed nothing.
type JobError struct {
	ID    string
	cause error
	// quotesRows says that BigQuery's complaints about the job's input may hold row values.
	quotesRows bool
}

func (e *JobError) Unwrap() error { return e.cause }

func (e *JobError) Error() string {
	reason, message := explain(e.cause)
	switch {
	case reason == "":
		message = e.cause.Error()
	case reason == OverBudget:
		message += " (raise destination.bigquery.maximum_bytes_billed)"
	case reason == AccessDenied:
		message += " (`tailwater check` names the missing role)"
	case e.quotesRows && (reason == Invalid || reason == InvalidQuery) && !transient(e.cause):
		message = "BigQuery's message may quote a row, so read it with `bq show -j " + e.ID + "`"
	}
	return strings.Replace(fmt.Sprintf("job %s failed: %s: %s", e.ID, reason, message), ": : ", ": ", 1)
}
