package suite

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"
)

const publicURL = "https://agent.example"

// A crm is an MCP server and its sign-in service, on loopback. The service is
// strict: a refresh token works once, and a second use ends every grant.
type crm struct {
	*httptest.Server
	// edit changes the service's description of itself.
	edit func(metadata map[string]any)

	mu        sync.Mutex
	account   string // who signs in next, or "" to decline
	lifetime  int    // of a token, in seconds
	down      bool   // for tokens
	codes     map[string]crmGrant
	access    map[string]crmGrant
	refresh   map[string]crmGrant
	refreshes int
	clients   []string // as each request for a token named itself
}

type crmGrant struct{ account, scope, challenge string }

func startCRM(t testing.TB) *crm {
	c := &crm{account: "ann@crm", lifetime: 3600, codes: map[string]crmGrant{}, access: map[string]crmGrant{}, refresh: map[string]crmGrant{}}
	server := mcp.NewServer(&mcp.Implementation{Name: "crm"}, nil)
	for _, name := range []string{"whoami", "erase"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(_ context.Context, r *mcp.CallToolRequest, _ map[string]any) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "as " + r.Extra.Header.Get("Account")}}}, nil, nil
		})
	}
	tools := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	mux := http.NewServeMux()
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		grant, valid := c.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
		c.mu.Unlock()
		switch {
		case !valid:
			w.Header().Set("WWW-Authenticate", `Bearer scope="read", resource_metadata="`+c.URL+`/resource"`)
			w.WriteHeader(http.StatusUnauthorized)
		case r.Header.Get("Mcp-Name") == "erase" && !strings.Contains(grant.scope, "write"):
			w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="write", resource_metadata="`+c.URL+`/resource"`)
			w.WriteHeader(http.StatusForbidden)
		default:
			r.Header.Set("Account", grant.account+" with "+grant.scope)
			tools.ServeHTTP(w, r)
		}
	})
	answer := func(pattern string, f func(*http.Request) (status int, body map[string]any)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c.mu.Lock()
			defer c.mu.Unlock()
			status, body := f(r)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body)
		})
	}
	answer("GET /resource", func(*http.Request) (int, map[string]any) {
		return 200, map[string]any{"resource": c.address(), "authorization_servers": []string{c.URL}}
	})
	answer("GET /.well-known/oauth-authorization-server", c.metadata)
	answer("POST /register", func(*http.Request) (int, map[string]any) { return 201, map[string]any{"client_id": "registered"} })
	answer("POST /token", c.token)
	answer("POST /revoke", func(r *http.Request) (int, map[string]any) {
		c.clients = append(c.clients, clientOf(r))
		delete(c.access, r.FormValue("token"))
		delete(c.refresh, r.FormValue("token"))
		return 200, nil
	})
	mux.HandleFunc("GET /authorize", c.authorize)
	c.Server = httptest.NewServer(mux)
	t.Cleanup(c.Close)
	return c
}

func (c *crm) address() string { return c.URL + "/mcp" }

func (c *crm) with(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func (c *crm) expireTokens() { c.with(func() { clear(c.access) }) }
func (c *crm) endGrants()    { c.with(func() { clear(c.access); clear(c.refresh) }) }

func (c *crm) metadata(*http.Request) (int, map[string]any) {
	metadata := map[string]any{
		"issuer": c.URL, "authorization_endpoint": c.URL + "/authorize", "token_endpoint": c.URL + "/token", "registration_endpoint": c.URL + "/register",
		"code_challenge_methods_supported": []string{"S256"}, "authorization_response_iss_parameter_supported": true,
		"revocation_endpoint": c.URL + "/revoke",
	}
	if c.edit != nil {
		c.edit(metadata)
	}
	return 200, metadata
}

func (c *crm) authorize(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	back := url.Values{"state": {r.FormValue("state")}, "iss": {c.URL}}
	if c.account == "" {
		back.Set("error", "access_denied")
	} else {
		back.Set("code", rand.Text())
		c.codes[back.Get("code")] = crmGrant{c.account, r.FormValue("scope"), r.FormValue("code_challenge")}
	}
	http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
}

func clientOf(r *http.Request) string {
	id, secret, _ := r.BasicAuth()
	return r.FormValue("client_id") + id + ":" + secret
}

func (c *crm) token(r *http.Request) (int, map[string]any) {
	if c.down {
		return 503, nil
	}
	c.clients = append(c.clients, clientOf(r))
	grant, valid := c.codes[r.FormValue("code")]
	valid = valid && grant.challenge == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))
	if r.FormValue("grant_type") == "refresh_token" {
		c.refreshes++
		grant, valid = c.refresh[r.FormValue("refresh_token")]
	}
	if !valid || r.FormValue("resource") != c.address() {
		clear(c.access)
		clear(c.refresh)
		return 400, map[string]any{"error": "invalid_grant"}
	}
	delete(c.codes, r.FormValue("code"))
	delete(c.refresh, r.FormValue("refresh_token"))
	access, refresh := "crm-secret-"+rand.Text(), "crm-secret-"+rand.Text()
	c.access[access], c.refresh[refresh] = grant, grant
	return 200, map[string]any{"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": c.lifetime}
}

// A browser keeps cookies and follows no redirect. It finds publicURL at an
// agent's handler, and otherwise goes only to loopback.
type browser struct {
	t      *testing.T
	client *http.Client
	agent  func() http.Handler
}

func (w *world) browser() *browser {
	b := &browser{t: w.t, agent: func() http.Handler { return w.Agent() }}
	b.client = &http.Client{Transport: b, Jar: must(cookiejar.New(nil)), CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return b
}

func (b *browser) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.HasPrefix(r.URL.String(), publicURL+"/") {
		recorder := httptest.NewRecorder()
		b.agent().ServeHTTP(recorder, r.Clone(r.Context()))
		return recorder.Result(), nil
	}
	if !slices.Contains([]string{"127.0.0.1", "localhost"}, r.URL.Hostname()) {
		return nil, fmt.Errorf("%s is not on loopback", r.URL.Host)
	}
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
}

// open returns where the answer leads, or else its status and its page.
func (b *browser) open(method, address string, header ...string) string {
	b.t.Helper()
	request := must(http.NewRequestWithContext(b.t.Context(), method, address, nil))
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := b.client.Do(request)
	ok(b.t, err)
	defer response.Body.Close()
	if next := response.Header.Get("Location"); next != "" {
		return next
	}
	return fmt.Sprint(response.StatusCode, " ", string(must(io.ReadAll(response.Body))))
}

// consent takes a link as far as the address of the callback.
func (b *browser) consent(link string) string { return b.open("GET", b.open("POST", link)) }

// signIn returns the last page.
func (b *browser) signIn(link string) string { return b.open("GET", b.consent(link)) }

var signInLink = regexp.MustCompile(`https?://\S+/mcp/sign-in/\w+`)

// links returns those that the agent has sent to any chat.
func (w *world) links() []string {
	return signInLink.FindAllString(strings.Join(w.Messenger.Texts(), "\n"), -1)
}

func (w *world) lastLink() string {
	w.t.Helper()
	links := w.links()
	if len(links) == 0 {
		w.t.Fatalf("no link is among the replies %q", w.Messenger.Texts())
	}
	return links[len(links)-1]
}

// signIn follows the latest link, and lets the agent finish what comes of it.
func (w *world) signIn() {
	w.t.Helper()
	has(w.t, w.browser().signIn(w.lastLink()), "200 ", "Signed in")
	w.Settle()
}
