// Messenger puts an agent behind a text-message service of your own.
//
// The service posts {"id", "from", "text"} to this program, and takes
// {"to", "text"} at SMS_URL. Both send SMS_SECRET as a bearer token.
package main

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/channel"
	"github.com/errand/errand/model/fromenv"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	service := sms{url: os.Getenv("SMS_URL"), secret: os.Getenv("SMS_SECRET")}
	if service.url == "" || service.secret == "" {
		return errors.New("set SMS_URL and SMS_SECRET")
	}
	provider, err := fromenv.Provider("")
	if err != nil {
		return err
	}
	agent, err := errand.New(service.connect(errand.Config{Provider: provider}))
	if err != nil {
		return err
	}
	defer agent.Close()
	server := &http.Server{Addr: "localhost:8080", Handler: agent, ReadTimeout: 10 * time.Second}
	return server.ListenAndServe()
}

type sms struct{ url, secret string }

func (s sms) connect(cfg errand.Config) errand.Config {
	cfg.Handle = s.receive
	cfg.Messengers = map[string]errand.Messenger{"sms": s}
	return cfg
}

// receive acknowledges a message only once the agent has stored it.
func (s sms) receive(w http.ResponseWriter, r *http.Request, agent *errand.Agent) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.secret)) != 1 {
		http.Error(w, "wrong secret", http.StatusUnauthorized)
		return
	}
	body, ok := channel.ReadWebhook(w, r)
	if !ok {
		return
	}
	var in struct{ ID, From, Text string }
	if err := json.Unmarshal(body, &in); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	err := agent.HandleMessage(r.Context(), errand.Message{ID: in.ID, Platform: "sms", UserID: in.From, Text: in.Text})
	if _, overLimit := errors.AsType[*errand.LimitError](err); overLimit || errors.Is(err, errand.ErrInvalidMessage) {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
	} else if err != nil {
		http.Error(w, "try again later", http.StatusServiceUnavailable)
	}
}

// Split makes each 160 characters a reply of its own.
func (s sms) Split(text string) []string { return channel.Limit{Length: 160}.Split(text) }

// Send makes one attempt. The agent retries it, with the same key.
func (s sms) Send(ctx context.Context, reply errand.Reply) error {
	body, err := json.Marshal(map[string]string{"to": reply.ChatID, "text": channel.Parse(reply.Text).String()})
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+s.secret)
	req.Header.Set("Idempotency-Key", reply.Key)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode < 300:
		return nil
	case resp.StatusCode == http.StatusGone: // the user has opted out
		return errand.Permanent(errors.New(resp.Status))
	}
	seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
	return errand.RetryAfter(errors.New(resp.Status), time.Duration(seconds)*time.Second)
}
