// Package completions serves an agent as a model, in OpenAI's Chat Completions
// protocol, for Open WebUI, LibreChat and any OpenAI client.
//
// The agent keeps each chat, so of the messages that a client sends only the last is read.
package completions

import (
	"cmp"
	"net/http"
	"strconv"
	"sync"

	"github.com/errand/errand"
	"github.com/errand/errand/channel/internal/front"
)

// Platform is the [errand.Message.Platform] of these chats.
const Platform = "completions"

// Config describes the endpoint. Only User is required.
type Config struct {
	// User says who made a request, as from its bearer token. The id is used as it
	// is. An error or an empty id refuses the request, and the error is not shown.
	User func(r *http.Request) (userID string, err error)
	// Meta returns the [errand.Message.Meta] of a message that a request brings.
	Meta func(r *http.Request) map[string]string
	// Origins are the other sites whose pages may call, such as "https://app.example.com". The default is none.
	Origins []string
	// Prefix is the path of the client's base URL. The default is "/v1".
	Prefix string
	// Model is the agent's name in the list of models. The default is "errand". A request may name any.
	Model string
}

// New returns the channel, which serves one agent at a time. [errand.New] reports the mistakes in cfg.
func New(cfg Config) errand.Channel {
	return front.New(front.Settings{
		Name: Platform, Prefix: front.CleanPrefix(cfg.Prefix, "v1"), User: cfg.User, Meta: cfg.Meta, Origins: cfg.Origins,
		Routes: func(s *front.Server) { server{s, cmp.Or(cfg.Model, "errand"), new(sync.Map)}.route() },
		Refuse: func(w http.ResponseWriter, r *front.Refusal, text string) {
			front.Respond(w, r.Status, failureOf(r.Status, r.Phrase.Key, text))
		},
	})
}

type server struct {
	*front.Server
	model    string
	arriving *sync.Map // see say
}

func (s server) route() {
	s.Private("POST", "/chat/completions", s.complete)
	s.Private("GET", "/models", s.models)
	s.Private("GET", "/models/{name...}", s.oneModel)
	s.Private("GET", "/files/content", s.Download)
}

type listedModel struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int    `json:"created"`
	OwnedBy string `json:"owned_by"`
}

func (s server) listed() listedModel {
	return listedModel{ID: s.model, Object: "model", OwnedBy: "errand"}
}

func (s server) models(w http.ResponseWriter, _ *http.Request, _ errand.Chat) error {
	front.Respond(w, http.StatusOK, struct {
		Object string        `json:"object"`
		Data   []listedModel `json:"data"`
	}{"list", []listedModel{s.listed()}})
	return nil
}

func (s server) oneModel(w http.ResponseWriter, r *http.Request, _ errand.Chat) error {
	if r.PathValue("name") != s.model {
		return front.Refuse(http.StatusNotFound, "no_model", "The only model is {name}.", "name", strconv.Quote(s.model))
	}
	front.Respond(w, http.StatusOK, s.listed())
	return nil
}

// A failure is an error as OpenAI's clients read it.
type failure struct {
	Error struct {
		Message string `json:"message"`
		Type    string `json:"type"`
		Code    string `json:"code"`
	} `json:"error"`
}

func failureOf(status int, code, text string) (f failure) {
	f.Error.Message, f.Error.Type, f.Error.Code = text, "invalid_request_error", code
	if status >= http.StatusInternalServerError {
		f.Error.Type = "server_error"
	}
	return f
}
