// Package wire holds what the model providers share: the meaning of errors,
// an HTTP client that gives up on a stalled response, and portable call ids.
package wire

import (
	"cmp"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/errand/errand/model"
)

// MaxErrorBody is how much of an error's body is worth reading.
const MaxErrorBody = 64 << 10

// Classify reads a service's error. For one that came inside a 200 or a stream,
// status is 200 or 0, and body is the event. The header may be nil. Pass the
// result through [Failure], which removes keys and shortens it.
func Classify(status int, header http.Header, body []byte) *model.Error {
	r := readReport(string(body[:min(len(body), MaxErrorBody)]))
	if status < http.StatusMultipleChoices {
		status = r.status
	}
	return &model.Error{
		Class:      r.class(status),
		Status:     status,
		Message:    r.message,
		RetryAfter: cmp.Or(retryAfter(header), r.retryAfter),
	}
}

// A report is what an error's body says, whatever its shape.
type report struct {
	message    string
	codes      []string // in lower case, the most specific first
	status     int      // an HTTP status named in the body, or 0
	retryAfter time.Duration
}

var markup = regexp.MustCompile(`(?is)<(?:style|script)\b.*?</(?:style|script)>|<[^>]*>`)

func readReport(body string) report {
	if !gjson.Valid(body) {
		return report{message: strings.Join(strings.Fields(markup.ReplaceAllString(body, " ")), " ")}
	}
	var r report
	outer := gjson.Parse(body)
	if outer.IsArray() {
		outer = outer.Get("0")
	}
	e := outer
	for _, path := range []string{"error", "response.error", "errors.0", "detail"} {
		if inner := outer.Get(path); inner.IsObject() || inner.Str != "" {
			e = inner
			break
		}
	}
	r.message = cmp.Or(e.Get("message").String(), outer.Get("message").Str, e.String())
	// OpenRouter passes the upstream service's own error along.
	if upstream := e.Get("metadata.raw").String(); upstream != "" {
		r.message += ": " + upstream
	}
	if !e.IsObject() {
		e = outer
	}
	for _, path := range []string{"details.#.reason|0", "code", "type", "status", "status_code"} {
		code := e.Get(path).String()
		if n, err := strconv.Atoi(code); err == nil && n >= 400 && n < 600 {
			r.status = cmp.Or(r.status, n)
		} else if code != "" {
			r.codes = append(r.codes, strings.ToLower(code))
		}
	}
	r.retryAfter = delay(strings.TrimSuffix(e.Get("details.#.retryDelay|0").Str, "s"), time.Second) // Google's
	return r
}

// decisive codes outrank the HTTP status.
var decisive = map[string]model.Class{
	"insufficient_quota":         model.NoCredit,
	"insufficient_credits":       model.NoCredit,
	"insufficient_balance":       model.NoCredit,
	"billing_error":              model.NoCredit,
	"billing_hard_limit_reached": model.NoCredit,
	"billing_not_active":         model.NoCredit,
	"budget_exceeded":            model.NoCredit,
	"context_length_exceeded":    model.Overflow,
	"context_window_exceeded":    model.Overflow,
	"exceed_context_size_error":  model.Overflow,
	"request_too_large":          model.Overflow,
	"string_above_max_length":    model.Overflow,
	"invalid_api_key":            model.BadKey,
	"api_key_invalid":            model.BadKey,
	"throttlingexception":        model.RateLimited,
}

// impliedStatus stands in for the status of an error inside a 200.
var impliedStatus = map[string]int{
	"invalid_request_error": http.StatusBadRequest,
	"invalid_prompt":        http.StatusBadRequest,
	"invalid_argument":      http.StatusBadRequest,
	"content_filter":        http.StatusBadRequest,
	"authentication_error":  http.StatusUnauthorized,
	"permission_error":      http.StatusForbidden,
	"not_found_error":       http.StatusNotFound,
	"model_not_found":       http.StatusNotFound,
	"rate_limit_error":      http.StatusTooManyRequests,
	"rate_limit_exceeded":   http.StatusTooManyRequests,
	"resource_exhausted":    http.StatusTooManyRequests,
	"server_error":          http.StatusInternalServerError,
	"tool_use_failed":       http.StatusInternalServerError,
}

var (
	overflowWords = regexp.MustCompile(`(?i)` + strings.Join([]string{
		`context[ _](length|window|size|limit)`,
		`(prompt|input|conversation) (is )?too (long|large)`,
		`(maximum|max) (prompt|input|model|sequence) length`,
		`(input|prompt) (token count|tokens?|length).{0,40}exceed`,
		`exceed(s|ed) (the )?(model('s)? )?(max(imum)? )?(token limit|length)`,
		`reduce the length of the (messages|prompt)`,
		`too many input tokens`,
		`max_new_tokens. must be <=`,
	}, "|"))
	throttleWords = regexp.MustCompile(`(?i)too many (tokens|requests)|rate.?limit`)
	// Anthropic reports an empty account as an ordinary invalid request.
	creditWords = regexp.MustCompile(`(?i)credit balance is too low|insufficient (balance|credits)`)
	// llama.cpp reports what a model cannot do as a server's error.
	incapableWords = regexp.MustCompile(`(?i)input is not supported|unsupported content(\[\]\.| part )type|requires --jinja`)
	keyWords       = regexp.MustCompile(`(?i)(incorrect|invalid|valid) api key|api key not valid`)
)

func (r report) class(status int) model.Class {
	for _, code := range r.codes {
		if class, ok := decisive[code]; ok {
			return class
		}
		status = cmp.Or(status, impliedStatus[code])
	}
	switch {
	case status == http.StatusPaymentRequired, creditWords.MatchString(r.message):
		return model.NoCredit
	case status == http.StatusTooManyRequests:
		return model.RateLimited
	case status == http.StatusUnauthorized:
		return model.BadKey
	case status == http.StatusRequestEntityTooLarge, overflowWords.MatchString(r.message):
		return model.Overflow
	case incapableWords.MatchString(r.message):
		return model.Invalid
	case throttleWords.MatchString(r.message):
		return model.RateLimited
	case status == 0, status >= 500, slices.Contains(passing, status):
		return model.Unavailable
	case status == http.StatusForbidden, keyWords.MatchString(r.message):
		return model.BadKey
	}
	return model.Invalid
}

// passing lists the 4xx statuses that blame the moment and not the request.
// Groq answers 498 when it has no capacity.
var passing = []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, 498}

func retryAfter(header http.Header) time.Duration {
	after := header.Get("Retry-After")
	if at, err := http.ParseTime(after); err == nil {
		return max(0, time.Until(at))
	}
	return cmp.Or(delay(header.Get("Retry-After-Ms"), time.Millisecond), delay(after, time.Second))
}

// delay reads a count of units, up to a day. Nonsense is 0.
func delay(count string, unit time.Duration) time.Duration {
	n, err := strconv.ParseFloat(strings.TrimSpace(count), 64)
	if err != nil || math.IsNaN(n) || n < 0 {
		return 0
	}
	return time.Duration(min(n*float64(unit), float64(24*time.Hour)))
}
