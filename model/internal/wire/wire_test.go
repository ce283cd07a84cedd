package wire_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/wire"
)

var reports = []struct {
	status  int
	body    string
	class   model.Class
	message string
}{
	{503, `<html><style>p{}</style><h1>Back  soon</h1></html>`, model.Unavailable, "Back soon"},
	{408, ``, model.Unavailable, ""},
	{529, `{"type":"error","error":{"type":"overloaded_error","message":"busy"}}`, model.Unavailable, "busy"},
	{429, `{"error":{"message":"Your quota for this minute is used","code":"rate_limit_exceeded"}}`, model.RateLimited, "Your quota"},
	{429, `[{"error":{"code":429,"message":"quota exceeded","status":"RESOURCE_EXHAUSTED"}}]`, model.RateLimited, "quota exceeded"},
	{429, `{"error":{"message":"prompt is too long for this minute"}}`, model.RateLimited, "prompt"},
	{400, `{"message":"Too many tokens, please wait"}`, model.RateLimited, "Too many"},
	{429, `{"error":{"message":"pay","type":"insufficient_quota","code":null}}`, model.NoCredit, "pay"},
	{402, `pay`, model.NoCredit, "pay"},
	{400, `{"error":{"type":"invalid_request_error","message":"Your credit balance is too low"}}`, model.NoCredit, "Your"},
	{401, `{"error":"who?"}`, model.BadKey, "who?"},
	{403, `{"detail":"no"}`, model.BadKey, "no"},
	{400, `[{"error":{"message":"no","details":[{"x":1},{"reason":"API_KEY_INVALID"}]}}]`, model.BadKey, "no"},
	{403, `{"error":{"code":403,"message":"no: rate limit","metadata":{"reasons":["harassment"],"flagged_input":"x"}}}`, model.Invalid, "no"},
	{403, `{"error":{"code":403,"message":"m requires moderation. Your input was flagged"}}`, model.Invalid, "m"},
	{200, `{"error":{"code":403,"message":"Request blocked: prompt injection"}}`, model.Invalid, "Request"},
	{403, `{"error":{"code":403,"message":"Key limit exceeded (total limit)"}}`, model.NoCredit, "Key"},
	{403, `{"error":{"code":403,"message":"Budget limit exceeded (monthly limit)"}}`, model.NoCredit, "Budget"},
	{402, `{"error":{"message":"wait","metadata":{"limit_source":"openrouter_in_flight_budget"}}}`, model.RateLimited, "wait"},
	{402, `{"error":{"message":"too much for your in-flight requests"}}`, model.RateLimited, "too"},
	{402, `{"error":{"message":"pay","metadata":{"limit_source":"openrouter_key_limit"}}}`, model.NoCredit, "pay"},
	{429, `[{"error":{"message":"Your prepayment credits are depleted.","status":"RESOURCE_EXHAUSTED"}}]`, model.NoCredit, "Your"},
	{429, `{"error":{"message":"Request too large for m on tokens per min","code":"rate_limit_exceeded"}}`, model.Overflow, "Request"},
	{400, `{"error":{"message":"no","type":"invalid_request_error","code":"tool_use_failed"}}`, model.Unavailable, "no"},
	{400, `{"error":{"message":"You have reached your specified API usage limits."}}`, model.NoCredit, "You"},
	{403, `{"error":"Your newly created team doesn't have any credits yet."}`, model.NoCredit, "Your"},
	{429, `{"error":{"message":"suspended","type":"exceeded_current_quota_error"}}`, model.NoCredit, "suspended"},
	{400, `{"error":{"message":"API key expired. Please renew the API key."}}`, model.BadKey, "API"},
	{403, `{"error":{"message":"Your input violates our guidelines"}}`, model.Invalid, "Your"},
	{400, `{"error":{"message":"refused: what is a rate limit?","code":"content_policy_violation"}}`, model.Invalid, "refused"},
	{200, `{"error":{"message":"no","code":"data_inspection_failed"}}`, model.Invalid, "no"},
	{400, `{"error":{"message":"Range of input length should be [1, 30720]"}}`, model.Overflow, "Range"},
	{499, `{"error":{"message":"The operation was cancelled."}}`, model.Unavailable, "The"},
	{413, ``, model.Overflow, ""},
	{400, `{"error":{"message":"no","code":"context_length_exceeded"}}`, model.Overflow, "no"},
	{400, `{"error":{"message":"Prompt is too long: 9 > 8"}}`, model.Overflow, "Prompt"},
	{400, `{"object":"error","message":"This model's maximum context length is 8","code":400}`, model.Overflow, "This"},
	{500, `{"error":{"message":"the request exceeds the available context size"}}`, model.Overflow, "the"},
	{400, `{"error":{"message":"The input token count (9) exceeds the maximum"}}`, model.Overflow, "The"},
	{400, `{"error":{"message":"upstream","metadata":{"raw":"input exceeds the context window"}}}`, model.Overflow, "upstream: input"},
	{500, `{"error":{"message":"context deadline exceeded"}}`, model.Unavailable, "context"},
	{500, `{"error":{"message":"image input is not supported"}}`, model.Invalid, "image"},
	{422, `{"detail":[{"msg":"unknown field"}]}`, model.Invalid, `{"detail"`},
	{404, `{"error":{"message":"no such model"}}`, model.Invalid, "no such"},
	{200, `{"error":{"code":502,"message":"upstream"}}`, model.Unavailable, "upstream"},
	{200, `{"error":{"code":"402","message":"pay"}}`, model.NoCredit, "pay"},
	{200, `{"error":"something"}`, model.Unavailable, "something"},
	{0, `{"type":"error","error":{"type":"rate_limit_error","message":"slow"}}`, model.RateLimited, "slow"},
	{0, `{"type":"error","error":{"type":"invalid_request_error","message":"no"}}`, model.Invalid, "no"},
	{0, `{"type":"error","code":"server_error","message":"oops"}`, model.Unavailable, "oops"},
	{0, `{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"no"}}}`, model.Overflow, "no"},
}

func TestClassify(t *testing.T) {
	for _, r := range reports {
		if got := wire.Classify(r.status, nil, []byte(r.body)); got.Class != r.class || !strings.HasPrefix(got.Message, r.message) {
			t.Errorf("%d %s: got %v, want %s: %s", r.status, r.body, got, r.class, r.message)
		}
	}
}

func TestARefusalOfFilesIsNoFaultOfTheSetup(t *testing.T) {
	if got := wire.Classify(400, nil, []byte(`{"error":{"message":"m does not support images","param":"model"}}`)); got.Setup {
		t.Errorf("%v blames the setup, so the agent would not try without the files", got)
	}
}

func FuzzClassify(f *testing.F) {
	for _, r := range reports {
		f.Add(r.status, r.body, "2")
	}
	f.Fuzz(func(t *testing.T, status int, body, after string) {
		got := wire.Classify(status, http.Header{"Retry-After": {after}}, []byte(body))
		if text := wire.Failure(t.Context(), &model.Request{}, got).Error(); got.Class == "" || got.RetryAfter < 0 || len(text) > 600 {
			t.Errorf("got %#v", got)
		}
	})
}

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			header http.Header
			body   string
			want   time.Duration
		}{
			{http.Header{"Retry-After": {"1.5"}}, "", 1500 * time.Millisecond},
			{http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"20"}}, "", 20 * time.Millisecond},
			{http.Header{"Retry-After": {time.Now().Add(time.Minute).UTC().Format(http.TimeFormat)}}, "", time.Minute},
			{http.Header{"Retry-After": {"1e30"}}, "", 24 * time.Hour},
			{http.Header{"Retry-After": {"-1"}}, "", 0},
			{http.Header{"Retry-After": {"NaN"}}, "", 0},
			{nil, `[{"error":{"details":[{},{"retryDelay":"7s"}]}}]`, 7 * time.Second},
		} {
			if got := wire.Classify(429, c.header, []byte(c.body)).RetryAfter; got != c.want {
				t.Errorf("%v %s: got %v, want %v", c.header, c.body, got, c.want)
			}
		}
	})
}

func TestFailureHidesKeys(t *testing.T) {
	const key = "sk-SECRET-0123456789"
	for _, err := range []error{
		wire.Classify(401, nil, []byte("wrong key "+key)),
		wire.Classify(401, nil, []byte(strings.Repeat("x", 490)+key)),
		&url.Error{Op: "Post", URL: "http://localhost/?k=SECRET", Err: io.ErrUnexpectedEOF},
		fmt.Errorf("bad header %s", key),
	} {
		got := wire.Failure(t.Context(), &model.Request{}, err, key)
		if model.ClassOf(got) == "" || strings.Contains(got.Error(), "SECRET") {
			t.Errorf("got %v", got)
		}
	}
}

func TestCallID(t *testing.T) {
	legal := regexp.MustCompile(`^[\w-]{1,40}$`)
	rapid.Check(t, func(t *rapid.T) {
		ids := rapid.SliceOfNDistinct(rapid.StringMatching(`[ab.:é]{0,3}|a{38,44}`), 2, 2, rapid.ID).Draw(t, "ids")
		a, b := wire.CallID(ids[0], 40), wire.CallID(ids[1], 40)
		if a == b || !legal.MatchString(a) || legal.MatchString(ids[0]) && a != ids[0] {
			t.Errorf("got %q and %q", a, b)
		}
	})
}

// A drip is a transport whose body waits before each read, and fills it.
type drip struct {
	waits []time.Duration
	ctx   context.Context
}

func (d *drip) RoundTrip(req *http.Request) (*http.Response, error) {
	d.ctx = req.Context()
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(d)}, nil
}

func (d *drip) Read(p []byte) (int, error) {
	if len(d.waits) == 0 {
		return 0, io.EOF
	}
	select {
	case <-time.After(d.waits[0]):
		d.waits = d.waits[1:]
		return len(p), nil
	case <-d.ctx.Done():
		return 0, d.ctx.Err()
	}
}

func TestClientWatchesTheResponse(t *testing.T) {
	trickle := make([]time.Duration, 100)
	for i := range trickle {
		trickle[i] = time.Minute
	}
	for name, c := range map[string]struct {
		waits []time.Duration
		class model.Class
		took  time.Duration
	}{
		"slow":          {[]time.Duration{4 * time.Minute, time.Minute, time.Minute}, "", 6 * time.Minute},
		"never begins":  {[]time.Duration{time.Hour}, model.Unavailable, 5 * time.Minute},
		"stops halfway": {[]time.Duration{0, time.Hour}, model.Unavailable, 2 * time.Minute},
		"never ends":    {trickle, model.Unavailable, 20 * time.Minute},
		"too large":     {make([]time.Duration, wire.MaxResponse>>10), model.Invalid, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			resp, err := wire.Client(&http.Client{Transport: &drip{waits: c.waits}}, 0).Get("http://localhost")
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			_, err = io.Copy(io.Discard, resp.Body)
			if model.ClassOf(err) != c.class || errors.Is(err, context.Canceled) || time.Since(start) != c.took {
				t.Errorf("%s: got %v after %v", name, err, time.Since(start))
			}
		})
	}
}

func TestOnlyARefusalOfTheSetupMayBeLogged(t *testing.T) {
	req := &model.Request{Messages: []model.Message{
		{Text: "My temperature has been 39 degrees since Monday."},
		{Text: "pin 482913"},
		{Calls: []model.Call{{Arguments: `{"patient":"born on 4 May 1980"}`}}},
	}}
	for _, c := range []struct {
		status         int
		param, message string
		want           bool
	}{
		{400, "reasoning_effort", "Function tools are not supported for this model here.", true},
		{400, "", "Unsupported value: 'temperature' does not support 0.2 with this model.", true},
		{400, "", `"thinking.type.disabled" is not supported for this model.`, true},
		{400, "", "tools.3.custom.input_schema: JSON schema is invalid", true},
		{400, "", "gemma does not support tools", true},
		{404, "", "model: claude-sonet", true},
		{401, "", "The key has expired.", true},
		{404, "", "No endpoints found that support image input", false},
		{400, "", "Rejected.", false},
		{400, "messages[2].content", "Unknown parameter.", false},
		{422, "", `temperature: bad in {'content': '\u79d8\u5bc6'}`, false},
		{400, "", `Cannot process "temperature has been 39"`, false},
		{400, "", "max_tokens is too small for: pin 482913", false},
		{401, "", `No access to "patient":"born on 4 May 1980"`, false},
		{403, "", "Your input was flagged: temperature", false},
		{500, "", "temperature", false},
	} {
		body := fmt.Sprintf(`{"error":{"param":%q,"message":%q}}`, c.param, c.message)
		got, _ := errors.AsType[*model.Error](wire.Failure(t.Context(), req, wire.Classify(c.status, nil, []byte(body))))
		if got.Setup != c.want {
			t.Errorf("%d %s: Setup is %t, want %t", c.status, body, got.Setup, c.want)
		}
	}
}
