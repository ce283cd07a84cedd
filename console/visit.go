package console

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"github.com/errand/errand"
)

// A visit is one request of an operator.
type visit struct {
	agent    *errand.Agent
	ctx      context.Context
	query    url.Values
	operator string
	posted   bool // it came from a form

	next string // where the page's list goes on, if it does
}

// A page has a template of its name, which gets what load returns.
type page struct {
	title   string
	section string // its place in the menu
	load    func(*visit) (any, error)
}

var pages = map[string]page{
	"overview":      {"Overview", "overview", (*visit).overview},
	"turns":         {"Turns", "turns", (*visit).turns},
	"conversations": {"Conversations", "conversations", (*visit).conversations},
	"conversation":  {"Conversation", "conversations", (*visit).conversation},
	"users":         {"Users", "users", (*visit).users},
	"chats":         {"Conversations", "users", inWorkspace((*visit).chats)},
	"memory":        {"Memory", "users", inWorkspace((*visit).memories)},
	"files":         {"Files", "users", inWorkspace((*visit).files)},
	"tasks":         {"Tasks", "users", inWorkspace((*visit).tasks)},
	"servers":       {"MCP servers", "users", inWorkspace((*visit).servers)},
	"requests":      {"Approvals", "users", inWorkspace((*visit).requests)},
	"pending":       {"Waits", "users", inWorkspace((*visit).pending)},
	"usage":         {"Usage", "users", inWorkspace((*visit).usage)},
	"inbox":         {"Inbox", "inbox", (*visit).inbox},
	"running":       {"Running", "running", (*visit).running},
	"waits":         {"Waits", "running", (*visit).waits},
	"approvals":     {"Approvals", "approvals", (*visit).approvals},
	"deliveries":    {"Deliveries", "deliveries", (*visit).deliveries},
	"accounts":      {"Usage", "accounts", (*visit).accounts},
}

func (v *visit) pageName() string { return cmp.Or(v.query.Get("page"), "overview") }

func (v *visit) show(w http.ResponseWriter) error {
	name := v.pageName()
	if name == "style" {
		serveStyle(w)
		return nil
	}
	p, ok := pages[name]
	if !ok {
		return &problem{http.StatusNotFound, "The console has no such page."}
	}
	if a := actions[v.query.Get("done")]; a.leaves {
		return v.receipt(w, http.StatusOK, a.done, v.query.Get("request"))
	}
	data, err := p.load(v)
	if err != nil {
		return err
	}
	return v.render(w, http.StatusOK, name, p.title, data)
}

// number reads a number from a link. One that is missing is the fallback.
func number(text string, fallback int64) (int64, error) {
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, errBadLink
	}
	return n, nil
}

// with returns a link to this page with one field set, or without it when value is empty.
func (v *visit) with(field, value string) string {
	query := maps.Clone(v.query)
	query.Del("done")
	query.Del("request")
	query.Del(field)
	if value != "" {
		query.Set(field, value)
	}
	return "?" + query.Encode()
}

// A problem is a failure in words for the operator.
type problem struct {
	status int
	text   string
}

func (p *problem) Error() string { return p.text }

var errBadLink = &problem{http.StatusBadRequest, "This link is not one that the console made."}

func (v *visit) fail(w http.ResponseWriter, err error) {
	if errors.Is(err, errand.ErrBadCursor) || errors.Is(err, errand.ErrInvalidMessage) {
		err = errBadLink
	} else if errors.Is(err, errand.ErrNoConversation) {
		err = &problem{http.StatusNotFound, "There is no such conversation or turn. It may have been erased."}
	}
	p, known := errors.AsType[*problem](err)
	if !known {
		if v.ctx.Err() == nil {
			v.agent.Logger().Error("errand: the console failed", "error", err)
		}
		p = &problem{http.StatusInternalServerError, "Something failed. The agent's log has the cause."}
		if errors.Is(err, errand.ErrUnavailable) || errors.Is(err, errand.ErrClosed) {
			p = &problem{http.StatusServiceUnavailable, "The store is unavailable. The agent's log has the cause."}
		}
	}
	if v.render(w, p.status, "problem", http.StatusText(p.status), outcome{Text: p.text, Back: v.posted}) != nil {
		http.Error(w, p.text, p.status)
	}
}
