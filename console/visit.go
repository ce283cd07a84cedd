package console

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/engine"
)

// A visit is one request of an operator.
type visit struct {
	*engine.Engine
	agent    *errand.Agent
	ctx      context.Context
	query    url.Values
	operator string

	next string // where the page's list goes on, if it does
}

// A page has a template of its name, which gets what load returns.
type page struct {
	title   string
	section string // its place in the menu
	load    func(*visit) (any, error)
}

var pages = map[string]page{
	"overview":     {"Overview", "overview", (*visit).overview},
	"users":        {"Users", "users", (*visit).users},
	"chats":        {"Conversations", "users", inWorkspace((*visit).chats)},
	"memory":       {"Memory", "users", inWorkspace((*visit).memories)},
	"files":        {"Files", "users", inWorkspace((*visit).files)},
	"tasks":        {"Tasks", "users", inWorkspace((*visit).tasks)},
	"servers":      {"MCP servers", "users", inWorkspace((*visit).servers)},
	"requests":     {"Approvals", "users", inWorkspace((*visit).requests)},
	"usage":        {"Usage", "users", inWorkspace((*visit).usage)},
	"conversation": {"Conversation", "users", (*visit).conversation},
	"running":      {"Running", "running", (*visit).running},
	"approvals":    {"Approvals", "approvals", (*visit).approvals},
	"deliveries":   {"Deliveries", "deliveries", (*visit).deliveries},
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
	for _, field := range []string{"id", "after"} {
		if !isKey(v.query.Get(field)) {
			return errBadLink
		}
	}
	data, err := p.load(v)
	if err != nil {
		return err
	}
	return v.render(w, http.StatusOK, name, p.title, data)
}

// isKey reports whether text could be one of the store's keys, and so is fit for a text column.
func isKey(text string) bool {
	return len(text) <= 4096 && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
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
	query.Del("whole")
	if query.Del(field); value != "" {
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
	p, known := errors.AsType[*problem](err)
	if !known {
		if v.ctx.Err() == nil {
			v.Logger.Error("errand: the console failed", "error", err)
		}
		p = &problem{http.StatusInternalServerError, "Something failed. The agent's log has the cause."}
		if errors.Is(err, errand.ErrUnavailable) || errors.Is(err, errand.ErrClosed) {
			p = &problem{http.StatusServiceUnavailable, "The store is unavailable. The agent's log has the cause."}
		}
	}
	if v.render(w, p.status, "problem", http.StatusText(p.status), p.text) != nil {
		http.Error(w, p.text, p.status)
	}
}
