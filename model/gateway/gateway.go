// Package gateway talks to any server that speaks OpenAI's Chat Completions:
// OpenRouter, LiteLLM, Azure, Gemini, Ollama, vLLM, llama.cpp and the like.
package gateway

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/typed"
	"github.com/errand/errand/model/internal/wire"
)

// A Provider is a [model.Provider] for one server. The model's name goes to the
// server as it is, [model.Auto] included.
type Provider struct {
	client  *http.Client
	post    *http.Request // every request, but for its context and body
	secrets []string
	encoder encoder

	ownClient bool // the program gave no client
	bodies    sync.Pool

	mu     sync.RWMutex
	learnt map[kind]quirks
}

// New checks cfg and returns its provider. It does not contact the server.
func New(cfg Config) (*Provider, error) {
	endpoint, key, err := cfg.resolve()
	if err != nil {
		return nil, err
	}
	header, err := cfg.header(key)
	if err != nil {
		return nil, err
	}
	encoder, err := newEncoder(cfg, endpoint)
	if err != nil {
		return nil, err
	}
	return &Provider{
		client:  wire.Client(cfg.HTTPClient, cfg.StallTimeout),
		post:    &http.Request{Method: http.MethodPost, URL: endpoint, Header: header, Host: header.Get("Host")},
		secrets: secrets(endpoint, header, key),
		encoder: encoder,

		ownClient: cfg.HTTPClient == nil,
		bodies:    sync.Pool{New: func() any { return new(body) }},
		learnt:    map[kind]quirks{},
	}, nil
}

// CanSearch is false: Chat Completions has no web search that servers agree on.
func (p *Provider) CanSearch() bool { return false }

// Generate makes one attempt at req. If the server refuses its form for a reason
// that has a known remedy, it asks again at once, and remembers what worked.
func (p *Provider) Generate(ctx context.Context, req *model.Request) (*model.Response, error) {
	if req.Settings.WebSearch {
		return nil, &model.Error{Class: model.Invalid, Message: "a gateway has no web search: use the provider for OpenAI or Anthropic", Setup: true}
	}
	if req.Format != nil && !json.Valid(req.Format.Schema) {
		return nil, &model.Error{Class: model.Invalid, Message: "the schema of the answer's format is not JSON", Setup: true}
	}
	first := p.quirksFor(req)
	for q := first; ; {
		resp, err := p.attempt(ctx, req, q)
		if err == nil {
			if q != first {
				p.learn(req, q)
			}
			return resp, nil
		}
		next := q.after(req, err)
		if next == q {
			return nil, wire.Failure(ctx, req, err, p.secrets...)
		}
		q = next
	}
}

func (p *Provider) attempt(ctx context.Context, req *model.Request, q quirks) (*model.Response, error) {
	b := p.bodies.Get().(*body)
	resp, err := p.generate(ctx, req, q, b)
	if err != nil {
		return nil, err
	}
	if req.Format != nil {
		resp.Message.Text = typed.Unfenced(resp.Message.Text)
	}
	// An answer shows that the one write is over. Another transport may keep the request.
	if p.ownClient {
		clear(b.pieces)
		p.bodies.Put(b)
	}
	return resp, nil
}

func (p *Provider) generate(ctx context.Context, req *model.Request, q quirks, b *body) (*model.Response, error) {
	origin := p.encoder.origin(req.Model)
	p.encoder.fill(b, req, dialect{origin, q})
	resp, err := p.send(p.request(ctx, b, wire.CacheKey(req)))
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return receive(resp, req, origin)
}

func receive(resp *http.Response, req *model.Request, origin string) (*model.Response, error) {
	if resp.StatusCode >= http.StatusMultipleChoices {
		body, _ := io.ReadAll(io.LimitReader(resp.Body, wire.MaxErrorBody)) // the status is enough
		// Azure filters a prompt by refusing the request.
		if gjson.GetBytes(body, "error.code").Str == "content_filter" {
			return wire.Filtered(), nil
		}
		refusal := wire.Classify(resp.StatusCode, resp.Header, body)
		if resp.StatusCode == http.StatusNotFound {
			refusal.Message = "check the base URL and the model's name: " + refusal.Message
		}
		return nil, refusal
	}
	a := answer{header: resp.Header, onText: req.OnText, calls: calls{tools: req.Tools}}
	if err := a.read(resp.Body); err != nil {
		return nil, err
	}
	return a.response(origin)
}

// send skips http.Client, which copies every request in case of a redirect, until there is one.
func (p *Provider) send(req *http.Request) (*http.Response, error) {
	if p.ownClient && req.URL.User == nil {
		resp, err := p.client.Transport.RoundTrip(req)
		if err != nil || resp.StatusCode/100 != 3 {
			return resp, err
		}
		resp.Body.Close()
		req.Body, _ = req.GetBody()
	}
	return p.client.Do(req)
}

func (p *Provider) request(ctx context.Context, b *body, cacheKey string) *http.Request {
	req := p.post.WithContext(ctx)
	keyed := cacheKey != "" && req.URL.Host == "api.x.ai" // which takes the key only as a header
	// The program's client may change the header too, by its cookie jar or its transport.
	if keyed || !p.ownClient {
		req.Header = req.Header.Clone()
	}
	if keyed {
		req.Header.Set("X-Grok-Conv-Id", cacheKey)
	}
	b.attach(req)
	return req
}
