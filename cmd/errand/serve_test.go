package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errand/errand/internal/test/browsertest"
	"github.com/errand/errand/internal/test/testdb"
)

// withModel starts a model server, and returns the variable that names it.
func withModel(t *testing.T) string {
	_, url, stop := startGateway()
	t.Cleanup(stop)
	return "OPENAI_BASE_URL=" + url
}

func TestTokenGuardsEverything(t *testing.T) {
	t.Parallel()
	s, v := startServer(t, t.TempDir(), nil), newVisitor(t)
	guarded := []string{"/", "/console", "/console/", "/api/messages", "/api/events"}
	for _, path := range guarded {
		v.want(http.StatusUnauthorized, s.base+path, "")
		v.want(http.StatusUnauthorized, s.base+path+"?token=", "")
		v.want(http.StatusUnauthorized, s.base+path+"?token=wrong", "", "Authorization", "Bearer wrong")
	}
	v.want(http.StatusUnauthorized, s.base+"/api/messages", `{"text": "hi"}`)
	v.want(http.StatusOK, s.base+"/health", "")

	_, token, _ := strings.Cut(s.url, "token=")
	v.want(http.StatusOK, s.base+"/api/messages", "", "Authorization", "Bearer "+token)

	landed := v.want(http.StatusOK, s.base+"/console?a=b&token="+token, "").Request
	if got := landed.URL.String(); got != s.base+"/console?a=b" {
		t.Errorf("signing in leads to %s", got)
	}
	if c := landed.Response.Cookies()[0]; !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.Secure || strings.Contains(c.String(), token) {
		t.Errorf("the cookie is %s", c)
	}
	for _, path := range guarded {
		v.want(http.StatusOK, s.base+path, "")
	}
	v.want(http.StatusForbidden, s.base+"/api/messages", `{"text": "hi"}`, "Sec-Fetch-Site", "same-site")

	v.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if c := v.want(http.StatusSeeOther, s.url, "", "X-Forwarded-Proto", "https").Cookies()[0]; !c.Secure {
		t.Errorf("behind TLS, the cookie is %s", c)
	}
}

func TestCookieOutlastsRestartsButNotItsToken(t *testing.T) {
	t.Parallel()
	dir, v := t.TempDir(), newVisitor(t)
	s := startServer(t, dir, nil)
	v.want(http.StatusOK, s.url, "")
	events := v.want(http.StatusOK, s.base+"/api/events", "")
	s.stop()
	_, err := io.ReadAll(events.Body)
	check(t, err) // the stream was ended, not cut

	s = startServer(t, dir, nil)
	v.want(http.StatusOK, s.base, "")
	s.stop()

	s = startServer(t, dir, nil, "--new-token")
	v.want(http.StatusUnauthorized, s.base, "")
	s.stop()

	const token = "a+token/as+base64+writes+it="
	s = startServer(t, dir, []string{"ERRAND_TOKEN=" + token})
	if strings.Contains(s.banner, token) {
		t.Errorf("the token was printed:\n%s", s.banner)
	}
	v.want(http.StatusOK, s.base+"/?token="+token, "")
}

func TestReplicasShareTokenAndChat(t *testing.T) {
	t.Parallel()
	environment := []string{withModel(t), "ERRAND_SCHEMA=" + testdb.Postgres(t).Schema, "DATABASE_URL=" + os.Getenv(testdb.Variable)}
	one, other, v := startServer(t, t.TempDir(), environment), startServer(t, t.TempDir(), environment), newVisitor(t)
	v.want(http.StatusOK, one.url, "")
	events := v.want(http.StatusOK, other.base+"/api/events", "")
	v.want(http.StatusAccepted, one.base+"/api/messages", `{"id": "1", "text": "my name is Ada"}`)
	readUntil(t, events.Body, "[my name is Ada]")
	one.stop()

	renewed := startServer(t, t.TempDir(), environment, "--new-token")
	_, token, _ := strings.Cut(renewed.url, "token=")
	v.want(http.StatusUnauthorized, other.base+"/api/messages", "")
	v.want(http.StatusOK, other.base+"/?token="+token, "")
	renewed.stop()
	other.stop()
}

func TestOperatorSeesWhyATurnFailed(t *testing.T) {
	t.Parallel()
	s, v := startServer(t, t.TempDir(), []string{withModel(t)}), newVisitor(t)
	v.want(http.StatusOK, s.url, "")
	v.want(http.StatusAccepted, s.base+"/api/messages", `{"id": "1", "text": "fail 404"}`)
	if log := readUntil(t, s.output, "a turn failed"); !strings.Contains(log, "The server's own words; check --model") {
		t.Errorf("the log has:\n%s", log)
	}
}

func TestTelegramAnswersWhomItIsTold(t *testing.T) {
	for allow, want := range map[string]string{
		"":           "This bot is private",
		"Nobody":     "This bot is private",
		"7":          "This bot is private",
		"7, 42":      "[hi]",
		" Everybody": "[hi]",
	} {
		t.Run(allow, func(t *testing.T) {
			t.Parallel()
			sent, api := make(chan string, 10), http.NewServeMux()
			var polled atomic.Bool
			api.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
				text, result := r.FormValue("text"), "true"
				switch path.Base(r.URL.Path) {
				case "getMe":
					result = `{"id": 1, "is_bot": true, "username": "a_bot"}`
				case "sendMessage":
					sent <- text
					result = `{"message_id": 2}`
				case "getUpdates":
					_, _ = io.Copy(io.Discard, r.Body)
					if polled.Swap(true) {
						<-r.Context().Done()
					}
					result = `[{"update_id": 1, "message": {"message_id": 1, "date": 1, "text": "hi", "from": {"id": 42}, "chat": {"id": 42, "type": "private"}}}]`
				}
				fmt.Fprintf(w, `{"ok": true, "result": %s}`, result)
			})
			standIn := httptest.NewServer(api)
			t.Cleanup(standIn.Close)
			s := startServer(t, t.TempDir(), []string{withModel(t), "TELEGRAM_API_URL=" + standIn.URL, "TELEGRAM_BOT_TOKEN=1:abc", "TELEGRAM_ALLOW=" + allow})
			if got := <-sent; !strings.Contains(got, want) {
				t.Errorf("the user was told %q, want %q", got, want)
			}
			s.stop()
		})
	}
}

func TestSlackWebhookNeedsItsSignatureAndNoToken(t *testing.T) {
	t.Parallel()
	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"ok": true, "user_id": "U0000000B"}`)
	}))
	t.Cleanup(standIn.Close)
	s := startServer(t, t.TempDir(), []string{"SLACK_API_URL=" + standIn.URL, "SLACK_BOT_TOKEN=xoxb-1", "SLACK_SIGNING_SECRET=secret"})
	if !strings.Contains(s.banner, "Slack answers nobody yet") {
		t.Errorf("it printed:\n%s", s.banner)
	}
	const body = `{"type": "url_verification", "challenge": "echo"}`
	now, mac := fmt.Sprint(time.Now().Unix()), hmac.New(sha256.New, []byte("secret"))
	fmt.Fprintf(mac, "v0:%s:%s", now, body)
	v := newVisitor(t)
	v.want(http.StatusUnauthorized, s.base+"/slack", body)
	v.want(http.StatusOK, s.base+"/slack", body, "X-Slack-Request-Timestamp", now, "X-Slack-Signature", fmt.Sprintf("v0=%x", mac.Sum(nil)))
}

func TestFirstVisitInABrowser(t *testing.T) {
	t.Parallel()
	page, s := browsertest.Open(t), startServer(t, t.TempDir(), nil)
	page.Go(s.url)
	page.WaitText("body", "rule-based demo model")
	if got := browsertest.Eval[string](page, "location.href + document.cookie"); got != s.base+"/" {
		t.Errorf("the address and the cookies that a script can read are %q", got)
	}
	page.Screenshot("serve-empty")
	for _, exchange := range [][2]string{
		{"Remember that my name is Ada", "after a restart too"},
		{"Write a file notes.txt with hello", "Here is notes.txt"},
		{"Remind me in 1 second to stretch", "Reminder: stretch"},
	} {
		page.Type("textarea", exchange[0]+"\r")
		page.WaitText("body", exchange[1])
	}
	page.Screenshot("serve-chat")
	page.Go(s.base + "/console")
	page.WaitText("body", "Overview")
	page.Screenshot("serve-console")
	s.stop()
}

func TestAnOldLinkOnAPhoneLeadsToSigningIn(t *testing.T) {
	t.Parallel()
	page, s := browsertest.Open(t), startServer(t, t.TempDir(), nil)
	page.Phone()
	page.Go(s.base)
	page.WaitText("h1", "Sign in")
	page.Go(s.base + "/?token=old")
	page.WaitText("h1", "does not work")
	page.Screenshot("serve-old-link")
	if width := browsertest.Eval[int](page, "document.documentElement.scrollWidth"); width > 500 {
		t.Errorf("the page is %d pixels wide, want a phone's width", width)
	}
	page.Type("input", " "+s.url+" \r")
	page.WaitText("body", "rule-based demo model")
	page.Go(s.base + "/?token=old")
	page.WaitText("body", "rule-based demo model")
	s.stop()
}

func TestVoiceGoesToTheConfiguredService(t *testing.T) {
	t.Parallel()
	s, v := startServer(t, t.TempDir(), []string{withModel(t)}, "--voice-model", "ear"), newVisitor(t)
	v.want(http.StatusOK, s.url, "")
	events := v.want(http.StatusOK, s.base+"/api/events", "")
	var body strings.Builder
	form := multipart.NewWriter(&body)
	check(t, form.WriteField("id", "1"))
	file, err := form.CreateFormFile("file", "note.ogg")
	check(t, err)
	_, _ = io.WriteString(file, "OggS\x00\x02")
	check(t, form.Close())
	v.want(http.StatusAccepted, s.base+"/api/messages", body.String(), "Content-Type", form.FormDataContentType())
	readUntil(t, events.Body, "words that ear heard")
}

func TestFrontEndsChatBehindTheToken(t *testing.T) {
	t.Parallel()
	s, v := startServer(t, t.TempDir(), []string{withModel(t)}, "--origin", "http://localhost:5173"), newVisitor(t)
	_, token, _ := strings.Cut(s.url, "token=")
	for path, body := range map[string]string{
		"/api/chat":            `{"id": "c1", "trigger": "submit-message", "messages": [{"id": "m1", "role": "user", "parts": [{"type": "text", "text": "hi"}]}]}`,
		"/v1/chat/completions": `{"model": "errand", "stream": true, "messages": [{"role": "user", "content": "hi"}]}`,
	} {
		v.want(http.StatusUnauthorized, s.base+path, body, "Authorization", "Bearer wrong")
		answer := v.want(http.StatusOK, s.base+path, body, "Authorization", "Bearer "+token, "Origin", "http://localhost:5173")
		readUntil(t, answer.Body, "[hi]")
	}
	s.stop()
}
