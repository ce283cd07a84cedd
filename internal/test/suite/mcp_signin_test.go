package suite

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/internal/test/browsertest"
	"github.com/errand/errand/model"
)

const whoami = `{"server":"crm","tool":"whoami"}`

func withSignIn(cfg errand.Config) errand.Config {
	cfg.PublicURL, cfg.SecretKey, cfg.MCP.AllowedNetworks = publicURL+"/", strings.Repeat("k", 32), loopback
	return cfg
}

// signedIn starts an agent on which ann has installed a crm.
func signedIn(t *testing.T, cfg errand.Config) (*world, *crm) {
	server := startCRM(t)
	w := start(t, withSignIn(cfg))
	w.Say("ann", "/install "+server.address())
	w.signIn()
	return w, server
}

func (w *world) said() string { return strings.Join(w.Messenger.Texts(), "\n") }

func TestASignInOutlivesRestarts(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		var log list
		server := startCRM(t)
		cfg.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		w := start(t, withSignIn(cfg))
		w.SayMessage(errand.Message{UserID: "ann", UserName: "<b>Ann", Text: "/install " + server.address()})
		link, b := w.lastLink(), w.browser()

		w.Crash()
		has(t, w.browser().open("GET", link), "200 ") // a platform's preview
		has(t, b.open("GET", link), "&lt;b&gt;Ann (ann)", strings.TrimPrefix(server.URL, "http://"))
		callback := b.consent(link)
		w.Crash()
		has(t, b.open("GET", callback), "200 ", "Signed in")
		w.Settle()
		has(t, w.said(), "Installed `crm`, with 2 tools")

		w.Crash()
		equal(t, w.use("ann", "mcp_call_tool", whoami), "as ann@crm with read")
		lacks(t, w.prompt()+log.String()+exported(t, w.Agent(), chatOf("ann")), path.Base(link), "crm-secret")
		lacks(t, everything(t, w.Agent()), "crm-secret")
		has(t, w.use("bob", "mcp_call_tool", whoami), "no MCP server")

		equal(t, w.Say("ann", "/uninstall crm"), "Uninstalled.")
		equal(t, count(t, w.Agent(), "servers")+count(t, w.Agent(), "sign_ins"), 0)
	})
}

func TestALinkWorksOnceAndInOneBrowser(t *testing.T) {
	server := startCRM(t)
	w := start(t, withSignIn(errand.Config{}))
	w.Say("ann", "/install "+server.address())
	link, b, other := w.lastLink(), w.browser(), w.browser()
	has(t, other.open("POST", link, "Sec-Fetch-Site", "cross-site"), "403 ")
	callback := b.consent(link)
	has(t, other.open("GET", link), "410 ")
	has(t, other.open("POST", link), "410 ")
	has(t, other.open("GET", callback), "410 ")
	has(t, b.open("GET", callback), "200 ")
	has(t, b.open("GET", callback), "410 ")
}

func TestASignInThatGoesWrongInstallsNothing(t *testing.T) {
	server := startCRM(t)
	w := start(t, withSignIn(errand.Config{}))
	b := w.browser()
	begin := func() string {
		w.Say("ann", "/install "+server.address())
		return b.consent(w.lastLink())
	}
	has(t, b.open("GET", strings.Replace(begin(), "iss=http", "iss=https", 1)), "400 ", "another sign-in service")

	callback := begin()
	w.Say("ann", "/reset confirm")
	has(t, b.open("GET", callback), "410 ")

	server.with(func() { server.account = "" })
	has(t, b.open("GET", begin()), "400 ", "access_denied")
	w.Settle()
	has(t, w.said(), "failed: the sign-in service refused")
	lacks(t, w.Say("ann", "/tools"), "whoami")
}

func TestWhyASignInCannotBegin(t *testing.T) {
	server := startCRM(t)
	install := "/install " + server.address()
	has(t, start(t, errand.Config{MCP: errand.MCP{AllowedNetworks: loopback}}).Say("ann", install), "Config.PublicURL")

	cfg := withSignIn(errand.Config{})
	cfg.Commands.Authorize = func(_ context.Context, _ errand.Chat, _ string) bool { return true }
	w := start(t, cfg)
	has(t, w.SayMessage(inGroup("ann", "team", install)), "not possible in a group")
	has(t, w.Say("ann", install+" wrong"), "check the token")
	has(t, w.Say("ann", "/install "+startNotes(t).URL), "wants a token")
	for key, want := range map[string]string{"code_challenge_methods_supported": "PKCE", "registration_endpoint": "registered with it", "issuer": "claims to be another"} {
		server.with(func() { server.edit = func(metadata map[string]any) { delete(metadata, key) } })
		has(t, w.Say("ann", install), want)
	}
	equal(t, len(w.links()), 0)

	for _, address := range []string{"", "agent.example"} {
		_, err := errand.New(errand.Config{Provider: w.model, Store: errand.SQLite(t.TempDir()), PublicURL: address, MCP: server.forEachUser(errand.MCPOAuth{})})
		has(t, fmt.Sprint(err), "PublicURL")
	}
}

func (c *crm) forEachUser(client errand.MCPOAuth) errand.MCP {
	return errand.MCP{NoInstall: true, Servers: []errand.MCPServer{{Name: "crm", URL: c.address(), OAuth: &client}}}
}

// The operator's own server may be private. What it names may not.
func TestAddressesFromDiscoveryPassTheGuard(t *testing.T) {
	var requests atomic.Int64
	private := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer private.Close()
	server := startCRM(t)
	cfg := withSignIn(errand.Config{MCP: server.forEachUser(errand.MCPOAuth{})})
	cfg.MCP.AllowedNetworks = []netip.Prefix{}
	w := start(t, cfg)
	has(t, w.Say("ann", "/install crm"), "sign in here")
	for _, key := range []string{"authorization_endpoint", "token_endpoint", "registration_endpoint"} {
		server.with(func() { server.edit = func(metadata map[string]any) { metadata[key] = private.URL } })
		has(t, w.Say("ann", "/install crm"), "not public")
	}
	equal(t, requests.Load(), 0)
}

func TestCallsWaitForANewSignInWhenAGrantEnds(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		w, server := signedIn(t, cfg)
		server.endGrants()
		w.model.Then(calls(crmCalls(3)...), say("Please sign in."))
		w.Say("ann", "who am I?")
		equal(t, len(w.links()), 2)
		lacks(t, w.chat(from("ann", "> "+w.lastLink()+"\nWhat is this?")), path.Base(w.lastLink()))

		w.Crash()
		w.model.Then(call("mcp_call_tool", whoami), say("You are Ann."))
		w.signIn()
		has(t, w.prompt(), "has signed in", "as ann@crm")
		has(t, w.said(), "You are signed in to `crm`", "You are Ann.")
	})
}

func TestAnUnusedLinkExpiresAndIsNotSentAgainAtOnce(t *testing.T) {
	w, server := signedIn(t, errand.Config{})
	server.endGrants()
	w.use("ann", "mcp_call_tool", whoami)
	execSQL(t, w.Agent(), `UPDATE errand.sign_ins SET expires = $1`, time.Now().Add(-time.Second).UnixMilli())
	has(t, w.browser().open("POST", w.lastLink()), "410 ")
	has(t, w.use("ann", "mcp_call_tool", whoami), "did not sign in", "/install crm")
	equal(t, len(w.links()), 2)

	w.Say("ann", "/install crm")
	w.signIn()
	has(t, w.use("ann", "mcp_call_tool", whoami), "as ann@crm")
}

func TestErasureLeavesNoTokenAndNoLink(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		w, _ := signedIn(t, cfg)
		w.Say("ann", "/install crm")
		ok(t, w.Agent().Erase(t.Context(), errand.Chat{UserID: "ann"}))
		equal(t, count(t, w.Agent(), "servers")+count(t, w.Agent(), "sign_ins"), 0)
		has(t, w.browser().open("GET", w.lastLink()), "410 ")
	})
}

func TestDeletedTokensAreRevoked(t *testing.T) {
	for _, command := range []string{"/uninstall crm", "/reset confirm"} {
		t.Run(command[1:], func(t *testing.T) {
			onBoth(t, func(t *testing.T, cfg errand.Config) {
				operators, own := startCRM(t), startCRM(t)
				cfg.MCP = operators.forEachUser(errand.MCPOAuth{ClientID: "errand", ClientSecret: "hush"})
				cfg.MCP.NoInstall = false
				w := start(t, withSignIn(cfg))
				for _, server := range []string{"crm", own.address()} {
					w.Say("ann", "/install "+server)
					w.signIn()
				}
				w.Say("ann", command)
				ok(t, w.Agent().Close()) // which lets the requests finish
				valid := func(c *crm) (n int) {
					c.with(func() { n = len(c.access) + len(c.refresh) })
					return n
				}
				equal(t, valid(operators), 0)
				equal(t, strings.Join(operators.clients, " "), "errand:hush errand:hush errand:hush")
				equal(t, valid(own) == 0, command == "/reset confirm")
			})
		})
	}
}

func TestASignInInARealBrowser(t *testing.T) {
	page, server, site := browsertest.Open(t), startCRM(t), httptest.NewUnstartedServer(nil)
	defer site.Close()
	cfg := withSignIn(errand.Config{})
	// Another site than the service's, and a folder within it.
	cfg.PublicURL = "http://" + strings.Replace(site.Listener.Addr().String(), "127.0.0.1", "localhost", 1) + "/agent"
	w := start(t, cfg)
	site.Config.Handler = http.StripPrefix("/agent", w.Agent())
	site.Start()
	w.SayMessage(errand.Message{UserID: "ann", UserName: "Ann", Text: "/install " + server.address()})
	page.Phone()
	page.Go(w.lastLink())
	page.WaitText("dd", "Ann (ann)")
	page.Screenshot("mcp-sign-in")
	page.Click("button")
	page.WaitText("h1", "Signed in")
	page.Screenshot("mcp-signed-in")
	w.Settle()
	has(t, w.use("ann", "mcp_call_tool", whoami), "as ann@crm")
}

func crmCalls(n int) (list []model.Call) {
	for i := range n {
		list = append(list, model.Call{ID: fmt.Sprint("c", i), Name: "mcp_call_tool", Arguments: fmt.Sprintf(`{"server":"crm","tool":"whoami","arguments":{"n":%d}}`, i)})
	}
	return list
}

func TestACallThatNeedsMorePermissionAsksForIt(t *testing.T) {
	w, _ := signedIn(t, errand.Config{})
	const erase = `{"server":"crm","tool":"erase"}`
	w.use("ann", "mcp_call_tool", erase)
	w.model.Then(call("mcp_call_tool", erase), say("Erased."))
	w.signIn()
	equal(t, w.lastMessage(), "as ann@crm with read write")
}

func TestAnOutageOfTheServiceDoesNotEndAGrant(t *testing.T) {
	w, server := signedIn(t, errand.Config{})
	server.expireTokens()
	server.with(func() { server.down = true })
	has(t, w.use("ann", "mcp_call_tool", whoami), "unavailable just now")
	server.with(func() { server.down = false })
	has(t, w.use("ann", "mcp_call_tool", whoami), "as ann@crm")
	equal(t, len(w.links()), 1)
}

func TestTwentyCallsRefreshARotatingTokenOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		w, server := signedIn(t, cfg)
		for round := 1; round <= 2; round++ {
			server.expireTokens()
			w.model.Then(calls(crmCalls(20)...), say("done"))
			w.Say("ann", "go")
			equal(t, strings.Count(w.prompt(), "as ann@crm"), 20*round)
			server.with(func() { equal(t, server.refreshes, round) })
		}
	})
}

func TestTwoNodesShareASignInAndItsRefresh(t *testing.T) {
	server := startCRM(t)
	cfg := withSignIn(errand.Config{Store: onPostgres(t)})
	// A command runs on the node that takes its message.
	cfg.Commands.Custom = []errand.Command{{Name: "whoami", Run: func(ctx context.Context, hc *errand.HookContext, _ string) (string, error) {
		return hc.Execute(ctx, "mcp_call_tool", json.RawMessage(whoami))
	}}}
	first := start(t, cfg)
	cfg.Provider, cfg.Messengers = first.model, map[string]errand.Messenger{errandtest.Platform: first.Messenger}
	second := must(errand.New(cfg))
	defer second.Close()

	_, err := first.Agent().Commands().Install(t.Context(), chatOf("ann"), server.address(), "")
	signIn, _ := errors.AsType[*errand.SignInError](err)
	if signIn == nil {
		t.Fatalf("got the error %v, want a SignInError", err)
	}
	b := first.browser()
	callback := b.consent(signIn.Link)
	first.Crash()
	b.agent = func() http.Handler { return second }
	has(t, b.open("GET", callback), "200 ")

	for round := 1; round <= 3; round++ {
		server.expireTokens()
		var racing sync.WaitGroup
		var results list
		for i := range 20 {
			racing.Go(func() {
				node := []*errand.Agent{first.Agent(), second}[i%2]
				results.add(fmt.Sprint(node.Ask(t.Context(), from("ann", "/whoami"))))
			})
		}
		racing.Wait()
		equal(t, strings.Count(results.String(), "as ann@crm"), 20)
		server.with(func() { equal(t, server.refreshes, round) })
	}
}

func TestEachUserSignsInToAServerOfTheOperators(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		server := startCRM(t)
		cfg.MCP = server.forEachUser(errand.MCPOAuth{ClientID: "ours", ClientSecret: "hush"})
		w := start(t, withSignIn(cfg))
		w.use("ann", "mcp_search_tools", `{"server":"crm"}`)
		has(t, w.model.Last().System, "asks the user to sign in")
		w.model.Then(say("Ready."))
		w.signIn()
		has(t, w.model.Last().System, "whoami")

		server.with(func() { server.account = "bob@crm" })
		w.Say("bob", "/install CRM")
		w.signIn()
		server.expireTokens()
		has(t, w.use("ann", "mcp_call_tool", whoami), "as ann@crm")
		has(t, w.use("bob", "mcp_call_tool", whoami), "as bob@crm")
		server.with(func() { equal(t, strings.Join(server.clients, " "), "ours:hush ours:hush ours:hush ours:hush") })

		w.model.Then(call("mcp_call_tool", whoami), say("ok"))
		w.SayMessage(inGroup("ann", "team", "who am I?"))
		has(t, w.lastMessage(), "Error: ")
		lacks(t, w.model.Last().System, "crm")
		equal(t, len(w.links()), 2)

		equal(t, w.Say("ann", "/uninstall crm"), "Uninstalled.")
		lacks(t, w.use("ann", "mcp_call_tool", whoami), "as ann")
		equal(t, len(w.links()), 3)
	})
}

func TestAServiceMayKnowTheAgentByItsDocument(t *testing.T) {
	server := startCRM(t)
	server.edit = func(metadata map[string]any) { metadata["client_id_metadata_document_supported"] = true }
	w := start(t, withSignIn(errand.Config{}))
	w.Say("ann", "/install "+server.address())
	w.signIn()
	const document = publicURL + "/mcp/client.json"
	server.with(func() { equal(t, server.clients[0], document+":") })
	has(t, w.browser().open("GET", document), `"client_id":"`+document+`"`, `"redirect_uris":["`+publicURL+`/mcp/callback"]`)
}
