// Package memory keeps what the model is told to remember about a workspace.
package memory

import (
	"cmp"
	"context"
	"strings"

	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/workspace"
)

// A Memory is one remembered value.
type Memory struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Secret bool   `json:"secret,omitempty"`
}

// Memories serves the memory tools and the system prompt.
type Memories struct {
	Recall *Recall

	store   *store.Store
	editor  Editor
	prompts *workspace.Cache[string]
}

// New allows a workspace maxCount memories, of maxBytes together.
func New(s *store.Store, events *deliver.Events, maxCount, maxBytes, cacheBytes int) *Memories {
	m := &Memories{store: s, editor: Editor{events, maxCount, maxBytes}}
	m.prompts = workspace.NewCache(cacheBytes, func(prompt string) int { return len(prompt) }, m.render)
	return m
}

// List returns a workspace's memories by key, with the values of secrets.
func List(ctx context.Context, s *store.Store, workspace string) ([]Memory, error) {
	return store.List(ctx, s, scan, `SELECT key, value, secret FROM errand.memories WHERE workspace = $1 ORDER BY key`, workspace)
}

// Get returns one memory, or ErrNoMemory.
func Get(ctx context.Context, s *store.Store, workspace, key string) (Memory, error) {
	found, err := store.List(ctx, s, scan, `SELECT key, value, secret FROM errand.memories WHERE workspace = $1 AND key = $2`, workspace, []byte(strings.TrimSpace(key)))
	if len(found) == 0 || err != nil {
		return Memory{}, cmp.Or(err, error(ErrNoMemory))
	}
	return found[0], nil
}

// isSecret reports whether the workspace has a secret of that key.
func isSecret(ctx context.Context, s *store.Store, workspace, key string) (bool, error) {
	return s.Get(ctx, store.Select(`SELECT 1 FROM errand.memories WHERE workspace = $1 AND key = $2 AND secret = 1`,
		workspace, []byte(strings.TrimSpace(key))).To(new(int)))
}

func scan(m *Memory, r store.Row) error {
	var secret int
	err := r.Scan(&m.Key, &m.Value, &secret)
	m.Secret = secret != 0
	return err
}
