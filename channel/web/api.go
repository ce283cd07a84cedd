package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"github.com/errand/errand"
)

// policy lets the page run its own files and reach its own origin, and no more.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'self'"

// guarded sets the headers of every response.
func guarded(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next(w, r)
	}
}

// An endpoint answers a request in its user's chat, or returns why it cannot.
type endpoint func(w http.ResponseWriter, r *http.Request, chat errand.Chat) error

// A refusal is an error in words for the user.
type refusal struct {
	status int
	Reason string `json:"error"`
	Limit  string `json:"limit,omitempty"`
}

func (r *refusal) Error() string { return r.Reason }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status: status, Reason: fmt.Sprintf(format, args...)}
}

var sameOrigin http.CrossOriginProtection

// api admits a user's requests from the page's own origin, and words their errors.
func (s *server) api(serve endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var err error
		// The check passes any GET, but another site has no business reading either.
		if sameOrigin.Check(&http.Request{Method: http.MethodPost, URL: r.URL, Host: r.Host, Header: r.Header}) != nil {
			err = refuse(http.StatusForbidden, "Requests from another site are refused.")
		} else if chat, ok := s.chatOf(r); !ok {
			err = refuse(http.StatusUnauthorized, "You are not signed in.")
		} else {
			err = serve(w, r, chat)
		}
		if err != nil {
			refused := s.explain(r, err)
			respond(w, refused.status, refused)
		}
	}
}

func (s *server) chatOf(r *http.Request) (chat errand.Chat, signedIn bool) {
	id, err := s.User(r)
	return errand.Chat{Platform: Platform, UserID: id}, err == nil && strings.TrimSpace(id) != ""
}

func (s *server) explain(r *http.Request, err error) *refusal {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	if over, ok := errors.AsType[*errand.LimitError](err); ok {
		return overLimit(over)
	}
	switch {
	case errors.Is(err, errand.ErrInvalidMessage):
		return refuse(http.StatusBadRequest, "%v", err)
	case errors.Is(err, fs.ErrNotExist):
		return refuse(http.StatusNotFound, "You have no such file.")
	case errors.Is(err, errand.ErrNoRequest), errors.Is(err, errand.ErrNotEntitled):
		return refuse(http.StatusNotFound, "You have no such request to decide.")
	}
	s.logFailure(r, err)
	return refuse(http.StatusServiceUnavailable, "The chat is unavailable just now. Please try again.")
}

func overLimit(over *errand.LimitError) *refusal {
	status, wording := http.StatusRequestEntityTooLarge, "That is over a limit of %d."
	switch over.Limit {
	case "MessageBytes":
		wording = "A message can have at most %d bytes of text."
	case "Attachments":
		wording = "A message can have at most %d files."
	case "FileBytes":
		wording = "A file can have at most %d bytes."
	case "WaitingMessages":
		status, wording = http.StatusTooManyRequests, "Too many messages are waiting for an answer. The most is %d."
	}
	return &refusal{status, fmt.Sprintf(wording, over.Max), over.Limit}
}

// logFailure passes over what a client's leaving, or a shutdown, has caused.
func (s *server) logFailure(r *http.Request, err error) {
	if r.Context().Err() == nil && s.open.Err() == nil {
		s.agent.Logger().Error("errand: a web chat request failed", "route", r.Pattern, "error", err)
	}
}

func respond[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	writeJSON(w, body)
}

// writeJSON writes one line. It fails only when the client has gone.
func writeJSON[T any](w io.Writer, value T) {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
}
