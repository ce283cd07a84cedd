package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/errand/errand"
)

const (
	// heartbeat keeps proxies from closing an idle stream, and is when the chat
	// is read in case news from another node was lost.
	heartbeat = 25 * time.Second
	// recheck is how often a busy chat is read, since a turn can end with no news.
	recheck = 2 * time.Second
	// patience is how long a client may take over one batch of events.
	patience = 30 * time.Second
	// lifetime has a client connect again, so that Config.User is asked again.
	lifetime = 10 * time.Minute
)

// A stream is one client's server-sent events.
type stream struct {
	*server
	w      http.ResponseWriter
	chat   errand.Chat
	cursor int64 // the seq of the last message sent; 0 starts with the latest
	busy   bool  // as last read
	news   mailbox
}

// An update is what a stream has read of its chat.
type update struct {
	erased   bool // the messages that the client has are gone
	messages []message
	newBusy  bool // the client has yet to hear the stream's busy
	ping     bool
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
	first.newBusy, first.ping = true, true
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	if r.Method != http.MethodHead {
		if err := st.follow(ctx, first); err != nil && ctx.Err() == nil {
			s.logFailure(r, err)
		}
	}
	return nil
}

// follow sends an update, and all that comes after it. Only the store's failure is an error.
func (st *stream) follow(ctx context.Context, next update) (err error) {
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for err == nil && st.send(ctx, next) {
		var again <-chan time.Time
		if st.busy {
			again = time.After(recheck)
		}
		stale, ping := !st.busy, false // any news of an idle chat may be a turn's start
		select {
		case <-ctx.Done():
			return nil
		case <-st.news.wake:
		case <-again:
			stale = true
		case <-beat.C:
			stale, ping = true, true
		}
		if next = (update{}); st.news.takeChanged() || stale {
			next, err = st.read(ctx)
		}
		next.ping = ping
	}
	return err
}

// read returns the next page of messages, and moves the cursor past them.
func (st *stream) read(ctx context.Context) (u update, err error) {
	busy, err := st.agent.Busy(ctx, st.chat) // first, so that a turn never ends ahead of its answer
	if err != nil {
		return u, err
	}
	u.newBusy, st.busy = busy != st.busy, busy

	// The last message sent is read again. Its absence shows an erasure, even
	// one whose news was lost or came while the client was away.
	query, hasSent := errand.FeedQuery{After: st.cursor, Limit: pageSize}, st.cursor > beforeAll
	if hasSent {
		query.After--
	}
	items, err := st.agent.ReadFeed(ctx, st.chat, query)
	if err != nil {
		return u, err
	}
	if len(items) == pageSize {
		st.news.hear(errand.FeedNews{})
	}
	if len(items) > 0 && items[0].Seq == st.cursor {
		items = items[1:]
	} else {
		u.erased, st.cursor = hasSent, beforeAll
	}
	if len(items) > 0 {
		st.cursor = items[len(items)-1].Seq
	}
	u.messages, err = st.messages(ctx, st.chat, items)
	return u, err
}

// send writes an update and then the answer so far, and reports whether the client took them.
func (st *stream) send(ctx context.Context, u update) bool {
	control := http.NewResponseController(st.w)
	defer limitWrites(ctx, control)()
	if u.erased {
		fmt.Fprintln(st.w, "id: 0")
		writeEvent(st.w, "erased", struct{}{})
	}
	for _, m := range u.messages {
		fmt.Fprintf(st.w, "id: %d\n", m.Seq)
		writeEvent(st.w, "message", m)
	}
	if u.newBusy {
		writeEvent(st.w, "busy", map[string]bool{"busy": st.busy})
	}
	if p := st.news.takePartial(); p != nil && st.busy {
		writeEvent(st.w, "partial", partial{p.Key, p.Text, render(p.Text)})
	}
	if u.ping {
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
