package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
)

func TestAMessageIsAnsweredOnceAndInPieces(t *testing.T) {
	var mu sync.Mutex
	var keys, texts []string
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if keys = append(keys, r.Header.Get("Idempotency-Key")); len(keys) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		var out struct{ To, Text string }
		_ = json.NewDecoder(r.Body).Decode(&out)
		texts = append(texts, out.To+": "+out.Text)
	}))
	defer service.Close()

	sentence := strings.Repeat("very ", 20) + "well."
	model := errandtest.Script(errandtest.Say("**" + sentence + " " + sentence + "**"))
	rig := errandtest.Start(t, sms{url: service.URL, secret: "s"}.connect(errand.Config{Provider: model}))
	const hello = `{"id":"1","from":"+15550100","text":"How are you?"}`
	for _, c := range []struct {
		secret, body string
		want         int
	}{
		{"wrong", hello, http.StatusUnauthorized},
		{"s", "{", http.StatusBadRequest},
		{"s", `{"id":"2","from":"+15550100"}`, http.StatusUnprocessableEntity},
		{"s", hello, http.StatusOK},
		{"s", hello, http.StatusOK},
	} {
		r, w := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(c.body)), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer "+c.secret)
		if rig.Agent().ServeHTTP(w, r); w.Code != c.want {
			t.Errorf("%s: status %d, want %d", c.body, w.Code, c.want)
		}
	}
	rig.Settle()

	mu.Lock()
	defer mu.Unlock()
	if want := slices.Repeat([]string{"+15550100: " + sentence}, 2); !slices.Equal(texts, want) {
		t.Fatalf("sent %q, want %q", texts, want)
	}
	if keys[0] != keys[1] || keys[1] == keys[2] {
		t.Errorf("the keys are %q: only the retry should repeat one", keys)
	}
}
