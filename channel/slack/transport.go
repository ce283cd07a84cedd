package slack

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
	"golang.org/x/sync/errgroup"

	"github.com/errand/errand/channel"
)

// storeTimeout bounds the work on one event, downloads included.
const storeTimeout = 2 * time.Minute

// serveEvents answers both the Events API and presses of buttons.
func (s *slack) serveEvents(w http.ResponseWriter, r *http.Request) {
	body, ok := channel.ReadWebhook(w, r)
	if !ok {
		return
	}
	if !s.signed(r.Header, body) {
		http.Error(w, "wrong or stale signature", http.StatusUnauthorized)
		return
	}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		form, _ := url.ParseQuery(string(body))
		if !form.Has("payload") {
			return // a slash command, or a check of the certificate
		}
		body = []byte(form.Get("payload"))
	}
	if !json.Valid(body) {
		http.Error(w, "the payload is not JSON", http.StatusBadRequest)
		return
	}
	p := decode(body)
	if p.Type == "url_verification" {
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, p.Challenge)
		return
	}
	// Slack hangs up after three seconds, and would on every retry. A long
	// download goes on regardless, and the retry then finds a duplicate.
	if !s.store(context.WithoutCancel(r.Context()), p) {
		http.Error(w, "try again later", http.StatusServiceUnavailable)
	}
}

func (s *slack) signed(header http.Header, body []byte) bool {
	verifier, err := slackapi.NewSecretsVerifier(header, s.cfg.SigningSecret)
	if err != nil {
		return false
	}
	_, _ = verifier.Write(body)
	return verifier.Ensure() == nil
}

// store reports whether p may be acknowledged.
func (s *slack) store(ctx context.Context, p payload) bool {
	limited, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	err := s.receive(limited, p)
	if err != nil && ctx.Err() == nil {
		s.agent.Logger().ErrorContext(ctx, "cannot store a Slack event", "error", err)
	}
	return err == nil
}

type envelope struct {
	id      string
	payload payload
}

// runSocket stores each Slack channel's events in order, and several channels at once.
func (s *slack) runSocket(ctx context.Context) error {
	client := socketmode.New(s.api)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return fmt.Errorf("connect with AppToken: %w", client.RunContext(ctx)) })
	lanes := make([]chan envelope, 32)
	for i := range lanes {
		lanes[i] = make(chan envelope, 32)
		group.Go(func() error {
			for e := range lanes[i] {
				if ctx.Err() == nil && s.store(ctx, e.payload) {
					_ = client.AckCtx(ctx, e.id, nil) // without it, Slack sends a duplicate
				}
			}
			return nil
		})
	}
	for ctx.Err() == nil {
		select {
		case event := <-client.Events:
			if e := s.open(event); e.id != "" {
				lanes[crc32.ChecksumIEEE([]byte(e.payload.channelID()))%uint32(len(lanes))] <- e
			}
		case <-ctx.Done():
		}
	}
	for _, lane := range lanes {
		close(lane)
	}
	return group.Wait()
}

// open returns the envelope in one of the socket's events, if it has one.
func (s *slack) open(event socketmode.Event) envelope {
	var request socketmode.Request
	switch data := event.Data.(type) {
	case *slackapi.ConnectionErrorEvent:
		s.agent.Logger().Warn("cannot connect to Slack", "error", data.ErrorObj, "retry_in", data.Backoff)
	case *socketmode.ErrorBadMessage: // a kind that the library does not know
		_ = json.Unmarshal(data.Message, &request)
	}
	if event.Request != nil {
		request = *event.Request
	}
	return envelope{request.EnvelopeID, decode(request.Payload)}
}
