package web_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand"
)

// postDirectly sends a message with no network, and returns the status.
func postDirectly(agent *errand.Agent, contentType string, body io.Reader) int {
	r, w := httptest.NewRequest(http.MethodPost, "/chat/api/messages", body), httptest.NewRecorder()
	r.Header.Set("Content-Type", contentType)
	r.Header.Set("Cookie", "user=ann")
	agent.ServeHTTP(w, r)
	return w.Code
}

// Any body is either accepted, or refused as the client's mistake with nothing stored.
func FuzzIntake(f *testing.F) {
	f.Add(`{"id": "1", "text": "hi \u0000\ud800", "timezone": "../Tokyo"}`, "application/json")
	f.Add(`{"id": "2", "text": "/timezone Paris"}`, "application/json; charset=utf-8")
	body, kind := form("id", "3", "text", "a\r\nb", "file:../a\".png", "GIF89a", "file:", "")
	f.Add(body, kind)
	f.Add("--\r\n", "multipart/form-data")
	agent := newAgent(f, errand.Config{
		Commands: errand.CommandConfig{Without: []string{"reset"}}, Features: errand.Features{NoMCP: true},
		Limits: errand.Limits{MessageBytes: 200, FileBytes: 200, Attachments: 2},
	})
	lastSent := func(t *testing.T) (seq int64) {
		items, err := agent.ReadFeed(t.Context(), chatOf("ann"), errand.FeedQuery{Limit: 200})
		must(t, err)
		for _, item := range items {
			if item.From != "" {
				seq = item.Seq
			}
		}
		return seq
	}
	f.Fuzz(func(t *testing.T, body, contentType string) {
		before := lastSent(t)
		status := postDirectly(agent, contentType, strings.NewReader(body))
		if status != http.StatusAccepted && (!slices.Contains([]int{400, 413, 415, 429}, status) || lastSent(t) != before) {
			t.Errorf("status %d, and the last message went from %d to %d", status, before, lastSent(t))
		}
	})
}
