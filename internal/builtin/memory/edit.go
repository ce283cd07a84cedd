package memory

import (
	"fmt"
	"strings"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/workspace"
)

const maxKey = 200

// ErrNoMemory is the fault of a key that the workspace does not have.
var ErrNoMemory = tool.Refusal("no memory has that key; memory_list shows the keys")

// An Editor changes memories, for the tools and for the program. A workspace may
// have MaxCount of them, of MaxBytes together.
type Editor struct {
	Events             *deliver.Events
	MaxCount, MaxBytes int
}

// Set adds to w the statements that save or replace a memory.
func (e Editor) Set(w *store.Write, scope *tool.Scope, m Memory) error {
	key := strings.TrimSpace(m.Key)
	if key == "" || len(key) > maxKey {
		return fmt.Errorf("key must be 1 to %d bytes", maxKey)
	}
	workspace.Touch(w)
	w.Exec(`INSERT INTO errand.memories (workspace, key, secret, size, value) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (workspace, key) DO UPDATE SET secret = $3, size = $4, value = $5`,
		w.Workspace, []byte(key), store.Flag(m.Secret), len(key)+len(m.Value), []byte(m.Value))
	workspace.Cap(w, full("Memories", e.MaxCount), `SELECT count(*) FROM errand.memories WHERE workspace = $1`, e.MaxCount)
	workspace.Cap(w, full("MemoryBytes", e.MaxBytes), `SELECT CAST(sum(size) AS BIGINT) FROM errand.memories WHERE workspace = $1`, e.MaxBytes)
	if m.Secret {
		w.Exec(`INSERT INTO errand.secrets (workspace, digest, value) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, w.Workspace, chat.Digest(m.Value), []byte(m.Value))
		// Former secrets are kept for masking. They are bounded too, by their bytes and a little for each.
		workspace.Cap(w, tool.Refusal("not saved: too many different secrets have been stored here"),
			`SELECT CAST(sum(length(value) + 128) AS BIGINT) FROM errand.secrets WHERE workspace = $1`, 2*e.MaxBytes+128*e.MaxCount)
	}
	e.Events.Emit(w, scope, deliver.Event{Kind: deliver.MemorySet, Name: key, Secret: m.Secret})
	return nil
}

func full(name string, max int) error {
	return fmt.Errorf("not saved: %w; delete or shorten memories first", &errandtype.LimitError{Limit: name, Max: max})
}

// Delete adds to w the statements that forget a memory, or fail it with ErrNoMemory.
func (e Editor) Delete(w *store.Write, scope *tool.Scope, key string) {
	key = strings.TrimSpace(key)
	w.Require(ErrNoMemory, `DELETE FROM errand.memories WHERE workspace = $1 AND key = $2`, w.Workspace, []byte(key))
	workspace.Touch(w)
	e.Events.Emit(w, scope, deliver.Event{Kind: deliver.MemoryDelete, Name: key})
}
