package completions

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/channel/internal/front"
)

const (
	// repeatWindow covers the three attempts, of ten minutes each, that OpenAI's clients make.
	repeatWindow = 30 * time.Minute
	// keyLifetime is how long the agent knows a message's id.
	keyLifetime = 7 * 24 * time.Hour
)

var errKeyReused = front.Refuse(http.StatusUnprocessableEntity, "key_reused",
	"That Idempotency-Key was used for other messages. Give each new request a key of its own.")

// sayWithKey hands over a message that has an Idempotency-Key. content is a digest of the request's messages.
//
// A note in State ties the key to the content, once that is accepted. The message's id has both,
// so requests that race for a key, or lose its note in a crash, never get each other's answers.
func (s server) sayWithKey(ctx context.Context, m errand.Message, key, content string) (front.Events, error) {
	m.ID = digest(key, content)
	note := "errand/completions/key/" + digest(m.UserID, m.ChatID, key)
	first, used, err := s.Agent.State().Get(ctx, note)
	if err != nil {
		return nil, err
	} else if used && first != m.ID {
		return nil, errKeyReused
	}
	events, err := s.Say(ctx, m, used)
	if err == nil && !used {
		err = s.Agent.State().SetFor(ctx, note, m.ID, keyLifetime)
	}
	return events, err
}

// say hands over a message that has no key. retries is the count that OpenAI's clients send.
//
// Its id is made of a digest of the request's messages and the place in the chat's feed at
// which they first came, where a repeat finds it. An empty feed has no place that differs from
// the one before an erasure, so there it is a random one, which equal requests share while they arrive.
func (s server) say(ctx context.Context, m errand.Message, retries string, all []message) (front.Events, error) {
	if front.IsCommand(m) { // which leaves nothing in the feed
		return s.Say(ctx, m, false)
	}
	prefix := digestOf(all) + "."
	arrival := digest(m.UserID, m.ChatID, prefix)
	place, _ := s.arriving.LoadOrStore(arrival, rand.Int64())
	defer s.arriving.CompareAndDelete(arrival, place)

	items, err := s.Agent.ReadFeed(ctx, m.Chat(), errand.FeedQuery{})
	if err != nil {
		return nil, err
	}
	m.ID = fmt.Sprint(prefix, place)
	if len(items) > 0 {
		m.ID = fmt.Sprint(prefix, items[len(items)-1].Seq)
	}
	for i, item := range slices.Backward(items) {
		if !strings.HasPrefix(item.Key, prefix) {
			continue
		}
		if repeats(retries, all, item, items[i+1:]) {
			if fresh, err := s.startedAgain(ctx, m.Chat()); err != nil {
				return nil, err
			} else if !fresh {
				m.ID = item.Key
			}
		}
		break
	}
	return s.Say(ctx, m, false)
}

// startedAgain reports whether /new is the last thing that happened in a chat.
func (s server) startedAgain(ctx context.Context, chat errand.Chat) (bool, error) {
	for last, err := range s.Agent.Conversations().Backward(ctx, chat, "") {
		return last.Kind == errand.EventFresh, err
	}
	return false, nil
}

// repeats reports whether a request is another attempt at an equal one, which
// became first and was followed by since.
func repeats(retries string, all []message, first errand.FeedItem, since []errand.FeedItem) bool {
	switch {
	case time.Since(first.At) > repeatWindow:
		return false
	case retries != "" && retries != "0":
		return true
	case slices.ContainsFunc(since, func(item errand.FeedItem) bool { return item.From != "" || item.Failed || item.Fresh }):
		return false // the chat has moved on, or the user is trying again after a failure
	}
	// A client that sends no history may well mean to say "yes" twice.
	return len(since) == 0 || retries == "" || slices.ContainsFunc(all, func(m message) bool { return m.Role == "assistant" })
}

func digestOf(all []message) string {
	hash := sha256.New()
	for _, m := range all {
		fmt.Fprintf(hash, "%q %d ", m.Role, len(m.Content))
		hash.Write(m.Content)
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}

func digest(texts ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", texts)))
}
