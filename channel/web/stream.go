package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/errand/errand"
)

const (
	// heartbeat keeps proxies from closing an idle stream, and is when the feed
	// is read in case news from another node was lost.
	heartbeat = 25 * time.Second
	// patience is how long a client may take over one batch of events.
	patience = 30 * time.Second
	// lifetime has a client connect again, so that Config.User is asked again.
	lifetime = 10 * time.Minute
)

// A mailbox holds the news that a stream has yet to send. Newer news replaces
// older, so a slow client costs no memory and holds up nobody.
type mailbox struct {
	wake chan struct{}

	mu       sync.Mutex
	stored   bool            // the feed has new items
	progress errand.FeedNews // since the last of them
}

func (m *mailbox) hear(news errand.FeedNews) {
	m.mu.Lock()
	switch {
	case news.Partial != nil:
		m.progress.Partial = news.Partial
	case news.Typing:
		m.progress.Typing = true
	default:
		m.stored, m.progress = true, errand.FeedNews{}
	}
	m.mu.Unlock()
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (m *mailbox) takeStored() (stored bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	stored, m.stored = m.stored, false
	return stored
}

// takeProgress gives nothing while there are items to send first.
func (m *mailbox) takeProgress() (progress errand.FeedNews) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.stored {
		progress, m.progress = m.progress, progress
	}
	return progress
}

// A stream is one client's server-sent events.
type stream struct {
	*server
	w      http.ResponseWriter
	chat   errand.Chat
	cursor int64 // the seq of the last message sent; 0 starts with the latest
	news   mailbox
}

// A partial is an answer so far. Its ID is that of the message that ends it.
type partial struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	HTML string `json:"html"`
}

// events streams a chat, from a cursor on, until either side leaves.
func (s *server) events(w http.ResponseWriter, r *http.Request, chat errand.Chat) error {
	after, err := cursor("after", cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after")))
	if err != nil {
		return err
	}
	st := &stream{server: s, w: w, chat: chat, cursor: after, news: mailbox{wake: make(chan struct{}, 1)}}
	defer s.agent.WatchFeed(chat, st.news.hear)() // before the first read, so that nothing falls between
	ctx, cancel := context.WithTimeout(r.Context(), lifetime)
	defer cancel()
	defer context.AfterFunc(s.open, cancel)()

	first, err := st.read(ctx)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	if r.Method != http.MethodHead {
		if err := st.follow(ctx, first); err != nil && ctx.Err() == nil {
			s.logFailure(r, err)
		}
	}
	return nil
}

// follow sends messages, and all that comes after them. Only the store's failure is an error.
func (st *stream) follow(ctx context.Context, messages []message) (err error) {
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for ping := true; err == nil && st.send(ctx, messages, ping); {
		messages, ping = nil, false
		select {
		case <-ctx.Done():
			return nil
		case <-st.news.wake:
		case <-beat.C:
			ping = true
		}
		if st.news.takeStored() || ping {
			messages, err = st.read(ctx)
		}
	}
	return err
}

// read returns the next page of messages, and moves the cursor past them.
func (st *stream) read(ctx context.Context) ([]message, error) {
	items, err := st.agent.ReadFeed(ctx, st.chat, errand.FeedQuery{After: st.cursor, Limit: pageSize})
	if err != nil {
		return nil, err
	}
	if st.cursor = max(st.cursor, 1); len(items) > 0 {
		st.cursor = items[len(items)-1].Seq
	}
	if len(items) == pageSize {
		st.news.hear(errand.FeedNews{})
	}
	return st.messages(ctx, st.chat, items)
}

// send writes messages and then the turn's progress, and reports whether the client took them.
func (st *stream) send(ctx context.Context, messages []message, ping bool) bool {
	control := http.NewResponseController(st.w)
	defer limitWrites(ctx, control)()
	for _, m := range messages {
		fmt.Fprintf(st.w, "id: %d\n", m.Seq)
		writeEvent(st.w, "message", m)
	}
	progress := st.news.takeProgress()
	if progress.Typing {
		writeEvent(st.w, "typing", struct{}{})
	}
	if p := progress.Partial; p != nil {
		writeEvent(st.w, "partial", partial{p.Key, p.Text, render(p.Text)})
	}
	if ping {
		writeEvent(st.w, "ping", struct{}{})
	}
	return control.Flush() == nil
}

// limitWrites has writes fail when patience runs out or ctx ends, until lift is
// called. No deadline is left behind, as under HTTP/2 it would end an idle stream.
func limitWrites(ctx context.Context, control *http.ResponseController) (lift func()) {
	_ = control.SetWriteDeadline(time.Now().Add(patience)) // without deadlines, only this stream waits
	cut := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = control.SetWriteDeadline(time.Now())
		close(cut)
	})
	return func() {
		if !stop() {
			<-cut // control must not be used once the handler has returned
		}
		_ = control.SetWriteDeadline(time.Time{})
	}
}

func writeEvent[T any](w http.ResponseWriter, name string, data T) {
	fmt.Fprintf(w, "event: %s\ndata: ", name)
	writeJSON(w, data)
	fmt.Fprintln(w)
}
