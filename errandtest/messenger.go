package errandtest

import (
	"context"
	"slices"
	"sync"

	"github.com/errand/errand"
)

// A Messenger records what it is sent. Like a careful receiver, it drops a
// resend: the same key with the same content. Its zero value is ready to use.
type Messenger struct {
	mu        sync.Mutex
	refuse    func(errand.Reply) error
	sent      map[[2]string]bool
	replies   []errand.Reply
	documents []errand.Document
	partials  []errand.Partial
}

// Refuse has each reply fail with the error that f returns for it, if any. nil ends that.
func (m *Messenger) Refuse(f func(errand.Reply) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refuse = f
}

func (m *Messenger) isNew(key, content string) bool {
	if m.sent == nil {
		m.sent = map[[2]string]bool{}
	}
	before := m.sent[[2]string{key, content}]
	m.sent[[2]string{key, content}] = true
	return !before
}

// Send records a reply.
func (m *Messenger) Send(_ context.Context, reply errand.Reply) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.refuse != nil {
		if err := m.refuse(reply); err != nil {
			return err
		}
	}
	if m.isNew(reply.Key, reply.Text) {
		m.replies = append(m.replies, reply)
	}
	return nil
}

// SendDocument records a document.
func (m *Messenger) SendDocument(_ context.Context, doc errand.Document) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.isNew(doc.Key, string(doc.Content)) {
		m.documents = append(m.documents, doc)
	}
	return nil
}

// SendPartial records a partial.
func (m *Messenger) SendPartial(_ context.Context, partial errand.Partial) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.partials = append(m.partials, partial)
	return nil
}

// Replies returns the replies so far.
func (m *Messenger) Replies() []errand.Reply { return snapshot(m, &m.replies) }

// Documents returns the documents so far.
func (m *Messenger) Documents() []errand.Document { return snapshot(m, &m.documents) }

// Partials returns the partials so far.
func (m *Messenger) Partials() []errand.Partial { return snapshot(m, &m.partials) }

// Texts returns the text of each reply so far.
func (m *Messenger) Texts() (texts []string) {
	for _, reply := range m.Replies() {
		texts = append(texts, reply.Text)
	}
	return texts
}

func snapshot[T any](m *Messenger, list *[]T) []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(*list)
}
