// Package web is errand's web chat: a page, and the JSON API behind it.
//
// The agent stores each user's chat, so a reload loses nothing, and any node can
// serve any request.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/errand/errand"
)

// Platform is the [errand.Message.Platform] of web chat. A user's chat is
// errand.Chat{Platform: web.Platform, UserID: id}.
const Platform = "web"

// Config describes a web chat. Only User is required.
type Config struct {
	// User says who made a request, as from a session's cookie. The id is used as
	// it is. An error or an empty id refuses the request, and the error is not shown.
	User func(r *http.Request) (userID string, err error)
	// SignIn is where the page sends a visitor whom User refuses. The default
	// only tells them that they are not signed in.
	SignIn string
	// Prefix is the path of the page, with the API below it. The default is
	// "/chat/". With "/", other paths still reach [errand.Config.Handle].
	Prefix string

	// Title names the agent on the page. The default is "Assistant".
	Title string
	// Greeting heads an empty chat. The default is "How can I help?".
	Greeting string
	// Suggestions are first messages that an empty chat offers.
	Suggestions []string
}

type webChat struct {
	cfg     Config
	mounted atomic.Pointer[server]
}

// New returns a web chat, which serves one agent at a time. [errand.New] reports
// the mistakes in cfg.
func New(cfg Config) errand.Channel {
	cfg.Prefix = strings.TrimSuffix(path.Clean("/"+cmp.Or(strings.TrimSpace(cfg.Prefix), "chat")), "/") + "/"
	cfg.Title = cmp.Or(cfg.Title, "Assistant")
	cfg.Greeting = cmp.Or(cfg.Greeting, "How can I help?")
	return &webChat{cfg: cfg}
}

func (c *webChat) Platform() string            { return Platform }
func (c *webChat) Messenger() errand.Messenger { return errand.Feed }

var plainPath = regexp.MustCompile(`^[\w./~-]+$`)

// Mount checks the settings, and adds the page and the API to mux.
func (c *webChat) Mount(agent *errand.Agent, mux *http.ServeMux) error {
	if c.cfg.User == nil {
		return errors.New("web: Config.User is required: it says who made a request")
	}
	if !plainPath.MatchString(c.cfg.Prefix) {
		return fmt.Errorf("web: Config.Prefix must be a path such as /chat/, of letters, digits and -._~, and not %q", c.cfg.Prefix)
	}
	s := &server{Config: c.cfg, agent: agent}
	s.open, s.close = context.WithCancel(context.Background())
	c.mounted.Store(s)

	route := func(method, path string, h http.HandlerFunc) { mux.Handle(method+" "+s.Prefix+path, guarded(h)) }
	route("GET", "{$}", s.page)
	for _, name := range assetNames {
		route("GET", name, asset(name))
	}
	route("GET", "api/messages", s.api(s.history))
	route("POST", "api/messages", s.api(s.receive))
	route("GET", "api/events", s.api(s.events))
	route("POST", "api/stop", s.api(s.stop))
	route("GET", "api/files", s.api(s.download))
	route("GET", "api/approvals/{code}", s.api(s.approval))
	route("POST", "api/approvals/{code}/approve", s.api(s.decide(agent.Approvals().Approve, "approved")))
	route("POST", "api/approvals/{code}/deny", s.api(s.decide(agent.Approvals().Deny, "denied")))
	return nil
}

// Run waits for ctx to end, and then ends the event streams.
func (c *webChat) Run(ctx context.Context) error {
	defer c.mounted.Load().close()
	<-ctx.Done()
	return nil
}

// A server is a channel on one agent.
type server struct {
	Config
	agent *errand.Agent
	open  context.Context // ends when the agent starts to shut down
	close context.CancelFunc
}
