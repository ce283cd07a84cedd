package gateway_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/errand/errand/model/gateway"
)

func TestEndpointAndKey(t *testing.T) {
	t.Setenv("OPENAI_BASE_URL", " http://env.test/v1/\r\n")
	t.Setenv("OPENAI_API_KEY", "env-key\n")
	for _, c := range []struct{ base, key, url, authorization string }{
		{"", "", "http://env.test/v1/chat/completions", "Bearer env-key"},
		{"HTTP://Env.test/v1", "", "http://env.test/v1/chat/completions", "Bearer env-key"},
		{"", " own ", "http://env.test/v1/chat/completions", "Bearer own"},
		{"http://env.test:81/v1", "", "http://env.test:81/v1/chat/completions", ""},
		{"http://a.test", "", "http://a.test/chat/completions", ""},
		{"http://a.test/v1//", "", "http://a.test/v1/chat/completions", ""},
		{"http://a.test/v1/chat/completions/", "", "http://a.test/v1/chat/completions", ""},
		{"https://a.test/d/a%2Fb?api-version=1", "k", "https://a.test/d/a%2Fb/chat/completions?api-version=1", "Bearer k"},
	} {
		s := replying(hello)
		p := open(t, gateway.Config{BaseURL: c.base, APIKey: c.key, HTTPClient: &http.Client{Transport: s}})
		if _, err := p.Generate(t.Context(), ask()); err != nil {
			t.Fatal(err)
		}
		if got := s.last.Header.Get("Authorization"); s.last.URL.String() != c.url || got != c.authorization {
			t.Errorf("%q: got %s with %q", c.base, s.last.URL, got)
		}
	}
}

func TestBadConfig(t *testing.T) {
	t.Setenv("OPENAI_BASE_URL", "")
	if _, err := gateway.New(gateway.Config{}); !errors.Is(err, gateway.ErrNoBaseURL) {
		t.Errorf("got %v", err)
	}
	t.Setenv("OPENAI_BASE_URL", "sk-SECRET")
	const url = "http://a.test"
	for want, configs := range map[string][]gateway.Config{
		"OPENAI_BASE_URL": {{}},
		"BaseURL":         {{BaseURL: "localhost:11434"}, {BaseURL: "ftp://a.test"}, {BaseURL: "http://"}, {BaseURL: "http://a:SECRET"}},
		"API key":         {{BaseURL: url, APIKey: "SECRET\nSECRET"}},
		"Headers":         {{BaseURL: url, Headers: http.Header{"Key: SECRET": {""}}}, {BaseURL: url, Headers: http.Header{"Key": {"SECRET\n1"}}}},
		"MaxTokensField":  {{BaseURL: url, MaxTokensField: "max"}},
		"StallTimeout":    {{BaseURL: url, StallTimeout: -1}},
		"ExtraFields": {
			{BaseURL: url, ExtraFields: map[string]any{"messages": 1}},
			{BaseURL: url, ExtraFields: map[string]any{"f": func() {}}},
			{BaseURL: url, ExtraFields: map[string]any{"max_tokens": 1, "max_completion_tokens": 1}},
		},
	} {
		for _, cfg := range configs {
			if _, err := gateway.New(cfg); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
				t.Errorf("%+v: got %v, want a word on %s", cfg, err, want)
			}
		}
	}
}
