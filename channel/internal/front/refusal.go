package front

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strconv"

	"github.com/errand/errand"
)

// A Refusal is an error in words for the user.
type Refusal struct {
	Status int
	Phrase errand.Phrase
	Limit  string // the field of errand.Limits that was reached, if one was
}

func (r *Refusal) Error() string { return r.Phrase.Text }

// ErrSignedOut refuses a request that has no user.
var ErrSignedOut error = Refuse(http.StatusUnauthorized, "signed_out", "You are not signed in.")

// Phrase returns the phrase "web.KEY". values are pairs of a name and what {name} stands for.
func Phrase(key, text string, values ...string) errand.Phrase {
	p := errand.Phrase{Key: "web." + key, Text: text, Values: map[string]string{}}
	for i := 0; i+1 < len(values); i += 2 {
		p.Values[values[i]] = values[i+1]
	}
	return p
}

// Refuse returns a refusal with a [Phrase].
func Refuse(status int, key, text string, values ...string) *Refusal {
	return &Refusal{Status: status, Phrase: Phrase(key, text, values...)}
}

// Unreadable refuses a request that is not in the form that its protocol has.
func Unreadable(cause error) *Refusal {
	return Refuse(http.StatusBadRequest, "unreadable", "The message could not be read: {cause}.", "cause", fmt.Sprintf("%.200s", cause))
}

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, chat errand.Chat, err error) {
	refusal := s.Explain(r, err)
	if refusal.Status == http.StatusServiceUnavailable || refusal.Status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "2")
	}
	s.Refuse(w, refusal, s.Agent.Word(chat, refusal.Phrase))
}

// Explain returns what a user may know of an error, and logs one that is not their doing.
func (s *Server) Explain(r *http.Request, err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	if refused, ok := errors.AsType[*errand.RefusedError](err); ok {
		return Refuse(http.StatusBadRequest, "refused", "{reason}", "reason", refused.Text)
	}
	if over, ok := errors.AsType[*errand.LimitError](err); ok {
		return overLimit(over)
	}
	switch {
	case errors.Is(err, errand.ErrInvalidMessage):
		return Refuse(http.StatusBadRequest, "invalid", "{cause}", "cause", err.Error())
	case errors.Is(err, fs.ErrNotExist):
		return Refuse(http.StatusNotFound, "no_file", "You have no such file.")
	case errors.Is(err, errand.ErrNoRequest), errors.Is(err, errand.ErrNotEntitled):
		return Refuse(http.StatusNotFound, "no_request", "You have no such request to decide.")
	case errors.Is(err, errand.ErrNoConversation):
		return Refuse(http.StatusNotFound, "no_chat", "You have no such conversation.")
	case errors.Is(err, errand.ErrBadCursor):
		return Refuse(http.StatusBadRequest, "bad_page", "That is no cursor of this list.")
	case errors.Is(err, errand.ErrBusy):
		return Refuse(http.StatusServiceUnavailable, "busy", "Many files are on their way just now. Please try again.")
	}
	s.LogFailure(r, err)
	if errors.Is(err, errand.ErrRefused) {
		return Refuse(http.StatusUnprocessableEntity, "not_stored", "That cannot be stored.")
	}
	return Refuse(http.StatusServiceUnavailable, "unavailable", "The chat is unavailable just now. Please try again.")
}

func overLimit(over *errand.LimitError) *Refusal {
	status, key, text := http.StatusRequestEntityTooLarge, "limit", "That is over a limit of {max}."
	switch over.Limit {
	case "MessageBytes":
		key, text = "too_long", "A message can have at most {max} bytes of text."
	case "Attachments":
		key, text = "too_many_files", "A message can have at most {max} files."
	case "FileBytes":
		key, text = "file_too_large", "A file can have at most {max} bytes."
	case "Files", "WorkspaceBytes":
		key, text = "storage_full", "There is no space for more of your files. Delete a conversation that has some, and try again."
	case "WaitingMessages", "BusyChats":
		status, key, text = http.StatusTooManyRequests, "too_many_waiting", "Too many messages are waiting for an answer. The most is {max}."
	}
	return &Refusal{status, Phrase(key, text, "max", strconv.Itoa(over.Max)), over.Limit}
}
